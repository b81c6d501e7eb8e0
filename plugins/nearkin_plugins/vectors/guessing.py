"""What a column of lists looks like, for `Stack.infer`."""

import re

import numpy as np

from nearkin.kit import Column, Floats
from nearkin_plugins.vectors.arithmetic import norms

_SAMPLE = 1000
_EMBEDDING_NAME = re.compile(r"embed|(^|[\W_])emb($|[\W_])", re.IGNORECASE)
_FEWEST_ITEMS_OF_A_SET = 3
_FEWEST_EMBEDDED_DIMENSIONS = 8


def sample_vectors(column: Column) -> Floats | None:
    """Some of the column's cells as a matrix, if they are all lists of finite numbers, of one length."""
    values = column.values
    if values.dtype == object:
        lengths = {len(cell) if isinstance(cell, list | tuple | np.ndarray) else 0 for cell in values}
        if len(lengths) != 1 or 0 in lengths:
            return None
    try:
        sample = np.array(values[:: 1 + len(values) // _SAMPLE].tolist())
    except ValueError:
        return None
    if sample.ndim != 2 or not sample.size or sample.dtype.kind not in "biuf" or not np.isfinite(sample).all():
        return None
    return sample.astype(np.float64)


def looks_like_sets(vectors: Floats) -> bool:
    """Whether the lists are of whole numbers from 0 up, and none holds a number twice, as if they were ids."""
    ordered = np.sort(vectors, axis=1)
    whole = (ordered >= 0).all() and (ordered % 1 == 0).all()
    return bool(whole and vectors.shape[1] >= _FEWEST_ITEMS_OF_A_SET and np.diff(ordered).all())


def looks_embedded(name: str, vectors: Floats) -> bool:
    unit_length = vectors.shape[1] >= _FEWEST_EMBEDDED_DIMENSIONS and np.allclose(norms(vectors), 1, atol=1e-3)
    return bool(unit_length or _EMBEDDING_NAME.search(name))
