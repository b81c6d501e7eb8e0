"""Any library's column becomes a `Column` here, once, by meaning."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_polars, get_pyarrow

from nearkin.data.arrays import Array, Ints, Mask
from nearkin.data.cells import plain_cell, widen
from nearkin.data.column import EXACT_IN_FLOAT, Column, concat_codes, factorize, objects
from nearkin.data.zones import zone_name
from nearkin.errors import NearkinError, brief
from nearkin.runtime.forks import with_polars

_ROWS_WORTH_A_QUERY = 10_000
_GLANCE = 256
"""So many texts without a repeat suggest that there may be none, which is quick to confirm."""
_CODED_IN_PANDAS = ("category", "str", "string", "string[pyarrow]", "large_string[pyarrow]")
_TIME_TYPES = {"M": (np.datetime64, datetime), "m": (np.timedelta64, timedelta)}


def to_column(cells: Any) -> Column:
    """A column from a pandas, polars or Arrow series, a numpy array, or any iterable of cells."""
    if isinstance(cells, Column):
        return cells
    if type(cells) is list:
        return _from_cells(cells)
    if isinstance(cells, np.ndarray):
        return _from_array(cells)
    if (pandas := get_pandas()) and isinstance(cells, pandas.Series):
        return _from_pandas(cells)
    if (arrow := get_pyarrow()) and isinstance(cells, arrow.Array):
        cells = arrow.chunked_array([cells])
    series = nw.from_native(cells, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _from_series(series)
    if isinstance(cells, str | bytes | Mapping) or not isinstance(cells, Iterable):
        raise NearkinError(f"{brief(cells)} is not a column. Give a list with one cell per row.")
    return _from_cells(list(cells))


def concat_columns(columns: Sequence[Column]) -> Column:
    """The columns end to end."""
    filled = [column.values for column in columns if len(column.values)]
    kinds = {(values.dtype, values.shape[1:]) for values in filled}
    if filled and all(column.types <= {str} for column in columns):
        texts, merged = factorize(np.concatenate(filled))
        joined = _repeated(Column(objects(texts), merged), concat_codes(columns))
    elif len(kinds) != 1 or filled[0].dtype == object:
        joined = _from_cells([cell for column in columns for cell in column])
    else:
        joined = Column(np.concatenate(filled), concat_codes(columns))
    first = next((column for column in columns if len(column.values)), columns[0])
    zone = columns[0].zone or first.zone
    if zone and joined.values.dtype == object and joined.types <= {datetime}:
        joined = replace(joined, values=joined.values.astype("M8[us]"))
    single = bool(filled) and all(column.single for column in columns if len(column.values))
    return Column(joined.values, joined.codes, columns[0].order, zone, single)


def _from_pandas(series: Any) -> Column:
    """Numbers and text, which pandas hands over many times faster than cell by cell."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return _from_array(series.values)
    in_python = isinstance(dtype, np.dtypes.ObjectDType) or getattr(dtype, "storage", None) == "python"
    coded = not in_python and dtype.name in _CODED_IN_PANDAS and not getattr(dtype, "ordered", False)
    if not ((in_python or coded) and len(series) and type(series.array[0]) is str):
        return _from_series(nw.from_native(series, series_only=True))
    if not in_python:
        codes, cells = series.array.factorize()
        return _repeated(_from_cells(cells.tolist()), codes)
    # Equal labels are mostly one object, so the addresses that the array holds tell which few cells to read.
    cells = np.asarray(series.array, object)
    codes, addresses = get_pandas().factorize(np.frombuffer(cells.tobytes(), np.intp))
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(codes))
    return _repeated(_from_cells(cells[rows].tolist()), codes)


def _repeated(column: Column, rows: Ints) -> Column:
    """The cells of these rows, which include all of them. Row -1 is a gap."""
    return Column(column.values, np.append(column.codes, np.int32(-1)).take(rows))


def _from_series(series: nw.Series[Any]) -> Column:
    dtype, native = series.dtype, series.to_native()
    if series.implementation.is_pandas() and (zone := getattr(native.dtype, "tz", None)) is not None:
        # Narwhals takes the text of any zone for its name.
        return replace(to_column(native.dt.tz_convert(None)), zone=zone_name(zone))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return replace(_spread(_from_array(series.drop_nulls().to_numpy()), series), zone=dtype.time_zone)
    if _is_plain_number(dtype) or dtype in (nw.Boolean, nw.Datetime, nw.Duration):
        # Nulls go first: they would turn integers into floats.
        return _spread(_from_array((series.drop_nulls() if series.null_count() else series).to_numpy()), series)
    if dtype == nw.Date and series.implementation.is_polars():
        days = _from_array(series.drop_nulls().to_numpy()).distinct()
        return _spread(replace(days, values=days.values.astype(object)), series)
    if dtype == nw.String and series.implementation.is_polars() and len(series) >= _ROWS_WORTH_A_QUERY:
        return with_polars(_from_polars_text, native)
    if dtype == nw.String and series.implementation.is_pyarrow() and str(native.type) in ("string", "large_string"):
        coded = native.cast("large_string").combine_chunks().dictionary_encode()
        return Column(objects(coded.dictionary.to_pylist()), np.array(coded.indices.fill_null(-1), np.int32))
    if isinstance(dtype, nw.List | nw.Array) and _is_plain_number(dtype.inner):
        lists = series.drop_nulls().to_numpy()
        # A null inside a list turns its integers into floats too, and only Python lists keep them exact.
        parts = lists if lists.dtype == object else [lists]
        if dtype.inner.is_float() or all(np.asarray(part).dtype.kind in "iu" for part in parts):
            return _spread(_from_array(lists), series)

    if series.implementation.is_pandas() and str(native.dtype).startswith("dictionary<"):
        return to_column(get_pyarrow().array(native))  # Pandas cannot tell the levels of an Arrow categorical.
    cells = series.to_list()
    if str(getattr(native, "type", None) or native.dtype).startswith("map<"):
        # Narwhals has no type for Arrow's maps, which arrive as lists of pairs.
        cells = [dict(cell) if isinstance(cell, list) else cell for cell in cells]
    column = _from_cells(cells)
    if dtype in (nw.Categorical, nw.Enum) and nw.is_ordered_categorical(series):
        return replace(column, order=tuple(map(plain_cell, _levels(series))))
    return column


def _from_polars_text(cells: Any) -> Column:
    """Only the distinct texts become Python's."""
    values = cells.drop_nulls().unique(maintain_order=True)
    if len(values) == len(cells):
        return _in_turn(objects(values.to_list()))
    codes = cells.cast(get_polars().Enum(values)).to_physical().cast(get_polars().Int32).fill_null(-1)
    return Column(objects(values.to_list()), codes.to_numpy(writable=True))


def _levels(series: nw.Series[Any]) -> Iterable[Any]:
    if isinstance(series.dtype, nw.Enum):
        return series.dtype.categories
    if series.implementation.is_pyarrow():  # Narwhals would leave out the levels that no row has.
        return list(series.to_native().combine_chunks().dictionary.to_pylist())
    return series.cat.get_categories()


def _is_plain_number(dtype: Any) -> bool:
    return dtype not in (nw.Int128, nw.UInt128) and (dtype.is_integer() or dtype.is_float())


def _spread(filled: Column, series: nw.Series[Any]) -> Column:
    """Put back the nulls that were dropped from `series`."""
    return _with_gaps(filled, None if len(filled) == len(series) else ~series.is_null().to_numpy().astype(bool))


def _from_array(array: Array) -> Column:
    if array.ndim == 0:
        raise NearkinError(f"{brief(array)} is not a column. Give a list with one cell per row.")
    if array.dtype.kind not in "biufMm" or (type(array) is not np.ndarray and np.ma.is_masked(array)):
        return _from_cells(array.tolist())
    single, wide = array.dtype == np.float32 and array.ndim == 1, widen(np.asarray(array))
    # A copy, so that later changes to the user's array cannot reach the index.
    values = wide.copy() if np.may_share_memory(wide, array) else np.ascontiguousarray(wide)
    if values.ndim == 1 and values.dtype.kind in "fMm" and np.count_nonzero(gaps := np.isnan(values)):
        return _with_gaps(_in_turn(values[~gaps], single), ~gaps)
    return _in_turn(values, single)


def _in_turn(values: Array, single: bool = False) -> Column:
    return Column(values, np.arange(len(values), dtype=np.int32), single=single)


def _from_cells(cells: list[Any]) -> Column:
    types = set(map(type, cells))
    if types == {str}:
        if len(set(cells[:_GLANCE])) == len(cells[:_GLANCE]) and len(set(cells)) == len(cells):
            return _in_turn(objects(cells))
        values, codes = factorize(cells)
        return Column(objects(values), codes)
    if types == {np.ndarray} and (stacked := _stacked(cells)) is not None:
        return _in_turn(widen(stacked))
    types.discard(type(None))
    if types and all(issubclass(kind, datetime) for kind in types) and (zone := _common_zone(cells)):
        return replace(_from_array(_time_array([plain_cell(cell) for cell in cells], "M")), zone=zone)
    if types == {float} and not np.isnan(floats := np.fromiter(cells, np.float64, len(cells))).all():
        return _from_array(floats)
    if not types <= {str, int, bool, list, dict}:
        cells = [plain_cell(cell) for cell in cells]
        types = set(map(type, cells)) - {type(None)}

    for kind, (fine, coarse) in _TIME_TYPES.items():
        if fine in types and types <= {fine, coarse}:
            return _from_array(_time_array(cells, kind))
    filled = [cell for cell in cells if cell is not None]
    present = np.array([cell is not None for cell in cells], bool) if len(filled) < len(cells) else None
    if types == {str}:
        return _with_gaps(_from_cells(filled), present)
    if types == {bool} or types == {float} or (types and types <= {int, float} and _fit_floats(filled)):
        numbers = np.fromiter(filled, np.float64 if float in types else np.int64 if int in types else bool)
        return _with_gaps(_in_turn(numbers), present)
    if types == {np.ndarray} and (stacked := _stacked(filled)) is not None:
        return _with_gaps(_in_turn(stacked), present)
    return _with_gaps(_from_objects(objects(filled), types), present)


def _stacked(arrays: list[Array]) -> Array | None:
    """Arrays of numbers as the rows of one, if they are all alike."""
    alike = len({(array.dtype, array.shape) for array in arrays}) == 1
    return np.array(arrays) if alike and arrays[0].ndim and arrays[0].dtype.kind in "biuf" else None


def _with_gaps(filled: Column, present: Mask | None) -> Column:
    """The column whose `present` rows hold these cells in turn. None stands for all the rows."""
    if present is None:
        return filled
    codes = np.full(len(present), -1, np.int32)
    codes[present] = filled.codes
    return replace(filled, codes=codes)


def _common_zone(times: list[Any]) -> str | None:
    """The zone that these times are all in; UTC if they have other zones; None if any has none."""
    # Some kinds of zone have no hash.
    zones = {id(time.tzinfo): time.tzinfo for time in times if plain_cell(time) is not None}.values()
    if not zones or any(zone is None for zone in zones):
        return None
    names = set(map(zone_name, zones))
    return names.pop() if len(names) == 1 else "UTC"


def _time_array(cells: list[Any], kind: str) -> Array:
    """Plain times ("M") or durations ("m") in the unit that holds them all."""
    coarse = np.array(cells, f"{kind}8[us]")
    if not any(isinstance(cell, np.generic) for cell in cells):
        return coarse
    if (far := np.abs(coarse.view(np.int64)) > 2**63 // 1000).any():
        raise NearkinError(f"{brief(cells[far.argmax()])} is out of range among values with nanoseconds. Round those.")
    return np.array(cells, f"{kind}8[ns]")


def _fit_floats(numbers: list[Any]) -> bool:
    return bool(max(numbers) <= EXACT_IN_FLOAT and min(numbers) >= -EXACT_IN_FLOAT)


def _from_objects(cells: Array, types: set[type]) -> Column:
    """Merge equal scalars, tuples, and lists of text such as paths. Other objects each keep their own code."""
    items = {str, int, float} if types == {tuple} else {str}
    if types <= {list, tuple} and items.issuperset(map(type, chain.from_iterable(cells))):
        _, codes = factorize(map(tuple, cells))
    elif any(kind.__hash__ is None or issubclass(kind, tuple) for kind in types):
        return _in_turn(cells)
    else:
        # The type is part of the key because True equals 1.
        _, codes = factorize(zip(map(type, cells), cells, strict=True))
    _, firsts = np.unique(codes, return_index=True)
    return Column(cells[firsts], codes)
