"""The library and dtype that a column is stored in never change a result."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearkin as nk
from tests.engine.random_cases import assert_same, random_case

NAN = np.nan
# Cells 0, 50, missing and 200, or what stands for them, under `numeric`.
NUMERIC = [[1, 0.75, NAN, 0], [0.75, 1, NAN, 0.25], [NAN] * 4, [0, 0.25, NAN, 1]]
# Cells a, b, missing and a, under `nominal`.
NOMINAL = [[1, 0, NAN, 1], [0, 1, NAN, 0], [NAN] * 4, [1, 0, NAN, 1]]

NUMBERS = [0, 50, None, 200]
DAYS = [None if n is None else datetime(2024, 1, 1) + timedelta(n) for n in NUMBERS]
SPANS = [None if n is None else timedelta(hours=n) for n in NUMBERS]
WORDS = ["Ä b", "c", None, "Ä b"]
BIG = [2**62, 2**62 + 1, None, 2**62]
ZONE = timezone(timedelta(hours=5))


def matrix(metric, column):
    if isinstance(column, pd.Series):
        table = pd.DataFrame({"x": column})
    elif isinstance(column, pl.Series):
        table = pl.DataFrame({"x": column})
    else:
        table = pa.table({"x": column}) if isinstance(column, pa.Array | pa.ChunkedArray) else {"x": column}
    return nk.Stack({"x": metric}).fit(table).matrix()


@pytest.mark.parametrize(
    "column",
    [
        NUMBERS,
        [0, 50.0, NAN, np.uint8(200)],
        ["0", " 50 ", "", "2e2"],
        [Decimal(0), Decimal(50), Decimal("NaN"), Decimal(200)],
        np.array([0, 50, NAN, 200], np.float16),
        np.ma.masked_equal([0, 50, 7, 200], 7),
        pd.Series([0, 50, pd.NA, 200]),
        *(pd.Series(NUMBERS, dtype=d) for d in ["UInt8", "Float32", "float32", "category", "uint8[pyarrow]", object]),
        *(pl.Series(NUMBERS).cast(d) for d in [pl.UInt8, pl.Int128, pl.Float32, pl.Decimal(9, 2), pl.String]),
        pl.Series([0, 50, NAN, 200], dtype=pl.Float64),
        *(pa.array(NUMBERS, d) for d in [pa.uint8(), pa.float32(), pa.decimal128(9, 2)]),
        pa.chunked_array([[0, 50], [None, 200]]),
        DAYS,
        [day and day.date() for day in DAYS],
        [day and day.isoformat() for day in DAYS],
        [DAYS[0].replace(tzinfo=UTC), (DAYS[1] + timedelta(hours=5)).replace(tzinfo=ZONE), pd.NaT, "2024-07-19T00:00Z"],
        np.array(DAYS, "M8[s]"),
        np.array(DAYS, "M8[D]"),
        *(
            pd.Series(DAYS, dtype=d)
            for d in ["M8[ns]", "M8[s]", "datetime64[us, Asia/Tokyo]", "timestamp[ms][pyarrow]"]
        ),
        *(pl.Series(DAYS).cast(d) for d in [pl.Date, pl.Datetime("ns"), pl.Datetime("ms", "UTC")]),
        pa.array(DAYS).cast(pa.date32()),
        SPANS,
        pd.Series(SPANS),
        pl.Series(SPANS),
        pa.array(SPANS),
    ],
)
def test_numbers_dates_and_durations(column):
    np.testing.assert_array_equal(matrix("numeric", column), NUMERIC)


@pytest.mark.parametrize(
    "column",
    [
        WORDS,
        ["Ä b", "c", "  ", " a\u0308 B"],
        np.array(["a", "b", "", "a"]),
        [7, "x", NAN, "7"],
        [7, 8, None, 7.0],
        [True, False, None, True],
        ["None", "nan", None, "none"],
        BIG,
        [2**70, 2**70 + 1, None, 2**70],
        [date(2024, 1, 1), date(2024, 1, 2), None, "2024-01-01"],
        *(pd.Series(WORDS, dtype=d) for d in ["str", "string", "category", object, pd.ArrowDtype(pa.string())]),
        *(pd.Series(BIG, dtype=d) for d in ["Int64", "UInt64", "int64[pyarrow]", object]),
        pd.Series(BIG, dtype="Int64").astype("category"),
        pd.Series(["a"] * 2 + [None, "a"], dtype=object).where([True, False, True, True], 3),
        pd.Series([True, False, None, True], dtype="boolean"),
        pd.Series([True, False, None, True], dtype=object),
        *(pl.Series(WORDS, dtype=d) for d in [pl.String, pl.Categorical, pl.Enum(["c", "Ä b"])]),
        pl.Series(BIG),
        pl.Series([True, False, None, True]),
        pa.array(WORDS),
        pa.array(WORDS).dictionary_encode(),
        pa.array(BIG),
    ],
)
def test_labels(column):
    np.testing.assert_array_equal(matrix("nominal", column), NOMINAL)


GRADES = ["poor", "fair", None, "best"]
ORDER = ["poor", "fair", "good", "great", "best"]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(pd.Categorical(GRADES, ORDER, ordered=True)),
        pl.Series(GRADES, dtype=pl.Enum(ORDER)),
        pa.DictionaryArray.from_arrays(pa.array([0, 1, None, 4]), ORDER, ordered=True),
    ],
)
def test_an_ordered_categorical_brings_its_order_with_unused_levels(column):
    np.testing.assert_array_equal(matrix("ordinal", column), NUMERIC)


@pytest.mark.parametrize("column", [[None] * 2, pd.Series([NAN] * 2), pl.Series([None] * 2), pa.nulls(2)])
@pytest.mark.parametrize("metric", ["numeric", "nominal", "ordinal", "flag", "goodall", "iof", "hierarchy"])
def test_an_empty_column_is_no_evidence(metric, column):
    assert np.isnan(matrix(metric, column)).all()


def test_a_bare_arrow_array_has_gaps_and_not_the_word_none():
    assert np.isnan(nk.Stack({"x": "nominal"}).fit({"x": pa.array(["a", None, None])}).similarity(1, 2))


@pytest.mark.parametrize("library", [pl.Series, pa.array])
def test_a_null_inside_a_list_leaves_its_large_integers_exact(library):
    assert matrix("jaccard", library([[2**62, None], [2**62 + 1, None]]))[0, 1] == 0


def test_periods_are_dates():
    np.testing.assert_array_equal(matrix("numeric", pd.Series(DAYS).dt.to_period("D")), NUMERIC)


@pytest.mark.parametrize(
    ("metric", "cell"), [("nominal", range(3)), ("levenshtein", pd.Series([1])), ("dtw", np.ma.masked_equal([1, 7], 7))]
)
def test_a_cell_is_never_compared_by_its_repr_or_its_hidden_numbers(metric, cell):
    with pytest.raises(nk.NearkinError):
        nk.metric(metric).measure(cell, cell)


def test_a_small_integer_type_does_not_overflow():
    assert matrix("numeric", np.array([-128, 127, -77], np.int8))[0].tolist() == [1, 0, 0.8]


@pytest.mark.parametrize("seed", range(12))
def test_the_tuned_path_on_any_library_equals_the_scan_on_lists(seed):
    stack, table = random_case(np.random.default_rng(seed), 90)
    expected = stack.fit(table).top_k_many(k=5, method="scan")
    arrow, method = pa.table(table), "cascade" if "best_two" in str(stack) else "blocks"
    frames = [arrow, pl.from_arrow(arrow), pl.from_arrow(arrow).lazy(), arrow.to_pandas(types_mapper=pd.ArrowDtype)]
    for frame in [*frames, pd.DataFrame(table), pd.DataFrame(table).convert_dtypes(), arrow.to_pylist()]:
        assert_same(stack.fit(frame).top_k_many(k=5, method=method), expected)


@pytest.mark.parametrize(
    "cells",
    [
        [[1], [2.5]],
        [[{"a": 1}], [{"b": 2}]],
        [{"a": 1}, {"b": 2}],
        [[Decimal("1.5")], [Decimal("3.125")]],
        [Decimal("1e30"), Decimal("1e-20")],
        [Decimal("1e45"), Decimal("Infinity")],
        [2**70, 2**200],
        [["a"], ["b", "c"]],
        [date(2024, 1, 1), date(2024, 1, 2)],
    ],
)
def test_a_rows_own_cells_come_back_whole(cells):
    matches = nk.Stack({"x": "numeric"}).fit({"x": [0, 1], "cell": cells}).top_k({"x": 0})
    assert (
        matches.to_polars(columns=True)["cell"].to_list() == matches.to_pandas(columns=True)["cell"].tolist() == cells
    )
