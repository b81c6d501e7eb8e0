"""What the metrics on labels share."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, Cleaning, Column, Floats, Stats, digest, label, objects, plain_cell
from nearkin_plugins.common.cells import is_blank
from nearkin_plugins.common.cleaning import Cleaned, screened


class Labelled(nk.Metric):
    """Reads cells as labels, which ignore letter case and surrounding spaces unless `exact`."""

    exact: bool = False

    effort = 0.005

    def parse(self, cell: Any) -> Any:
        return label(cell, self.exact)


class Numbered(Cleaned, Labelled):
    """Encodes each fitted label as its place in sorted order, and any other as a negative number."""

    blank: Annotated[str | None, Cleaning()] = Field(default=None, pattern=r"\S")

    symmetric = True

    @property
    def fills_gaps(self) -> bool:
        return self.blank is not None

    @screened
    def parse(self, cell: Any) -> Any:
        cleaned = self.cleaned(self.blank if self.blank and is_blank(cell) else cell)
        return None if cleaned is None else label(cleaned, self.exact)

    def read(self, column: Column) -> Column:
        if not self.fills_gaps or column.complete:
            return super().read(column)
        column = column.distinct()
        codes = np.where(column.present, column.codes, np.int32(len(column.values)))
        return Column(objects([*map(plain_cell, column.values), ""]), codes).map(self.parse)

    def learn(self, column: Column) -> Stats:
        return {"labels": sorted(set(column.values))}

    def merge(self, summaries: Sequence[Stats]) -> Stats:
        return {"labels": sorted({value for summary in summaries for value in summary["labels"]})}

    def encode(self, values: Array) -> Floats:
        places = self._places
        return np.array([places[value] if value in places else unseen_code(value) for value in values], np.float64)

    @cached_property
    def _places(self) -> dict[str, int]:
        places = {value: place for place, value in enumerate(self.stats.get("labels", ()))}
        # Booleans are as often stored as 0 and 1, and a query may come either way.
        truths = {str(label(truth, self.exact)): str(int(truth)) for truth in (False, True)}
        for spellings in (truths, {digit: word for word, digit in truths.items()}):
            if places.keys() <= spellings.keys():
                return places | {spellings[value]: place for value, place in places.items()}
        return places


def commonest(metric: nk.Metric, cells: Column) -> Any:
    """The commonest value, as it was first written. A tie goes to the one that sorts first."""
    column = metric.read(cells)
    counts = Counter(value for value in column if value is not None)
    if not counts:
        return None
    winner = min(counts, key=lambda value: (-counts[value], value))
    return cells[list(column).index(winner)]


def unseen_code(value: Any) -> int:
    """A negative number that stands for a value, and that a float holds exactly."""
    return -1 - (int.from_bytes(digest(value)[:8]) >> 12)
