"""Whole columns are taken in at once, and hold the cells that a plain list would."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nearkin.kit import to_column

TEXTS = ["a\0b", "a\0c", None, "", "é", "a", "".join(["a\0", "b"]), None]


@pytest.mark.parametrize("cells", [TEXTS, TEXTS[2:], [f"text {n}" for n in range(300)] + ["text 7"]])
@pytest.mark.parametrize("dtype", [object, "str", "string[python]", "string[pyarrow]"])
def test_text_in_pandas_is_held_once(cells, dtype):
    column = to_column(pd.Series(cells, dtype=dtype))
    assert list(column) == cells
    assert column.values.tolist() == [text for text in dict.fromkeys(cells) if text is not None]


@pytest.mark.parametrize("cells", [TEXTS * 2000, list(map(str, range(12_000))), [None] * 12_000])
def test_long_text_in_polars_is_held_once(cells):
    column = to_column(pl.Series(cells, dtype=pl.String))
    assert list(column) == cells and len(column.values) == len(set(cells) - {None})


@pytest.mark.parametrize("chunks", [[TEXTS, TEXTS[::-1]], [[None]], []])
def test_text_in_arrow_is_held_once(chunks):
    column, cells = to_column(pa.chunked_array(chunks, pa.string())), [cell for chunk in chunks for cell in chunk]
    assert list(column) == cells and len(column.values) == len(set(cells) - {None})


def test_a_pandas_column_that_starts_with_text_may_hold_anything():
    cells = ["a", 1, True, 1.5, ["b"], np.nan, pd.NA]
    assert list(map(repr, to_column(pd.Series(cells)))) == list(map(repr, [*cells[:5], None, None]))


@pytest.mark.parametrize("wrap", [np.asarray, list, lambda array: pd.Series(array[:, 0], copy=False)])
def test_a_column_is_a_copy(wrap):
    array = np.ones((3, 2))
    column = to_column(wrap(array))
    array[:] = 0
    assert column.values.all()


@pytest.mark.parametrize("dtype", [float, int, bool])
def test_distinct_rows_of_a_matrix(dtype):
    rows = (np.random.default_rng(0).integers(-1, 2, (200, 3)) * np.resize([1.0, -1.0], (200, 1))).astype(dtype)
    column = to_column(rows).distinct()
    assert np.array_equal(column, rows) and len(column.values) == len(set(map(tuple, rows.tolist())))
