from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Column, Floats, Suggestion, brief, label
from nearkin_plugins.plain.labels import commonest

_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
_RARE = 0.1


class Flag(nk.Metric):
    """A trait that says something when it is there, such as a symptom: Gower's asymmetric binary.

    Cells are booleans, 0 and 1, or yes and no. They compare as in `nominal`, but two falses are no evidence.
    Under `mean`, a stack of flags gives the Jaccard index.

    >>> Flag().similarity(True, False), Flag().similarity(False, False)
    (0.0, nan)
    """

    name = "flag"
    abstains = True
    symmetric = True
    effort = 0.005

    def parse(self, cell: Any) -> bool | None:
        if (word := label(cell)) is None:
            return None
        if word not in _TRUTH:
            raise nk.NearkinError(f"{brief(cell)} is not true or false. Use 'nominal' for other labels.")
        return _TRUTH[word]

    def encode(self, values: Array) -> Array:
        return values.astype(bool)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return 1.0 - self.similarity_many(a, others)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return np.where(others | a, others & a, np.nan)

    def centroid(self, cells: Column) -> Any:
        return commonest(self, cells)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if column.values.dtype != bool or column.values.ndim != 1 or not 0 < column.values.mean() < _RARE:
            return None
        return Suggestion(cls(), "it is rarely true, so two falses say nothing", 3)
