"""A table of any library, converted once."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any, Self

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_dask_dataframe, is_pandas_dataframe

from nearkin.data.arrays import Array, Ints, Mask
from nearkin.data.cells import digest
from nearkin.data.column import MISSING, Cells, Column, objects
from nearkin.data.encoded import size_of
from nearkin.data.intake import concat_columns, to_column
from nearkin.data.printed import marked
from nearkin.data.types import require_levels
from nearkin.errors import NearkinError, brief, unknown
from nearkin.runtime.forks import with_polars


@dataclass(frozen=True, eq=False)
class Table:
    columns: dict[str, Column]
    size: int
    labels: Column | None = None
    """A pandas frame's index, unless it is the default one."""
    labels_name: str | None = None
    unsaved: frozenset[bytes] = frozenset()
    """The columns that a saved index left out, as digests of their names, since a name may be private too."""

    @classmethod
    def of(cls, source: Any) -> Self:
        """A table from a pandas, polars or Arrow frame, a dict of lists, or a list of dicts."""
        if isinstance(source, cls):
            return source
        if isinstance(source, Mapping):
            return cls._of_columns(source.items())
        if isinstance(source, Sequence) and all(isinstance(record, Mapping) for record in source):
            names = dict.fromkeys(name for record in source for name in record)
            return cls._of_columns((name, [record.get(name) for record in source]) for name in names)
        if is_pandas_dataframe(source) and source.columns.is_unique:
            return cls._of_columns(source.items())._labelled(source.index)
        if is_dask_dataframe(source):
            return cls.of_dask(source.compute() if has_ids(source) else source.compute().reset_index(drop=True))
        try:
            frame = nw.from_native(source, pass_through=True)
        except nw.exceptions.DuplicateError as error:
            raise NearkinError(f"Some columns share a name. Rename them. {error}") from None
        if isinstance(frame, nw.LazyFrame):
            in_polars = frame.implementation.is_polars()
            frame = nw.from_native(with_polars(methodcaller("collect"), source)) if in_polars else frame.collect()
        if not isinstance(frame, nw.DataFrame):
            raise NearkinError(
                f"This is of type {type(source).__name__}, and not a table. Give a pandas, polars or Arrow frame, "
                "a dict of lists, a list of dicts, or nk.read(path)."
            )
        table = cls._of_columns((series.name, series) for series in frame.iter_columns())
        return table if (index := nw.maybe_get_index(frame)) is None else table._labelled(index)

    def _labelled(self, index: Any) -> Self:
        default = index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))
        labels = None if default else to_column(index.to_series())
        return type(self)(self.columns, self.size, labels, None if index.name is None else str(index.name))

    @classmethod
    def of_dask(cls, computed: Any) -> Self:
        """A table from the pandas frame that a Dask frame, or one of its partitions, gave."""
        table = cls.of(computed)
        return replace(table, columns=marked(table.columns, computed))

    @classmethod
    def _of_columns(cls, named: Iterable[tuple[Any, Any]]) -> Self:
        columns: dict[str, Column] = {}
        for name, cells in named:
            if str(name) in columns:
                raise NearkinError(f"Two columns are named {brief(str(name))}. Rename one.")
            try:
                columns[str(name)] = to_column(cells)
            except NearkinError as error:
                raise NearkinError(f"Column {brief(name)}: {error}") from None
        size = Counter(map(len, columns.values())).most_common(1)[0][0] if columns else 0
        for name, column in columns.items():
            if len(column) != size:
                raise NearkinError(
                    f"Column {brief(name)} has {len(column)} cells and another has {size}. Pad the gaps with None."
                )
        return cls(columns, size)

    def __getitem__(self, name: str) -> Column:
        if name not in self.columns:
            raise self.lacking(name)
        return self.columns[name]

    def lacking(self, name: Any) -> NearkinError:
        """The error for a name that is none of the columns."""
        if digest(str(name)) not in self.unsaved:
            return unknown("column", name, self.columns)
        return NearkinError(
            f"The column {brief(name)} was not saved with this index. To keep it, fit the table again and use "
            f"save_index(..., columns=[{brief(name)}])."
        )

    def held(self, names: Collection[str]) -> list[str]:
        """Those of a record's, or of new rows', columns that this table holds.

        A saved index takes the whole rows that it was fitted on, and passes over the columns that it left out.
        """
        held = [name for name in names if name in self.columns]
        for name in names if len(held) < len(names) else ():
            if name not in self.columns and not (held and digest(str(name)) in self.unsaved):
                raise self.lacking(name)
        return held

    def for_saving(self, names: Iterable[str]) -> Self:
        """The table with these columns alone."""
        kept = {name: self[name] for name in names}
        unsaved = self.unsaved | {digest(name) for name in self.columns if name not in kept}
        return replace(self, columns={name: kept[name] for name in self.columns if name in kept}, unsaved=unsaved)

    def with_columns(self, names: Iterable[str]) -> Self:
        """The table with an empty column for each of `names` that it lacks."""
        empty = Column(objects([]), np.full(self.size, MISSING, np.int32))
        return replace(self, columns=dict.fromkeys(names, empty) | self.columns)

    def take(self, rows: Ints | Mask) -> Self:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        labels = None if self.labels is None else self.labels.take(rows)
        return replace(self, columns=columns, size=len(np.broadcast_to(0, self.size)[rows]), labels=labels)

    def select(self, names: Iterable[str], rows: Ints) -> dict[str, Column]:
        return {name: self[name].pick(rows) for name in names}

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        """The first table's columns, with the rows of all."""
        tables = [table.with_columns(tables[0].columns) if at else table for at, table in enumerate(tables)]
        columns = {name: concat_columns([table[name] for table in tables]) for name in tables[0].columns}
        for name, column in columns.items():
            require_levels(column, column, name)
        return cls(columns, sum(table.size for table in tables), unsaved=tables[0].unsaved)

    def __sizeof__(self) -> int:
        """Roughly, so that Dask moves work to a large table and not the table to the work."""
        return sum(size_of(column.values) + column.codes.nbytes for column in self.columns.values())

    def cells(self, names: Sequence[str], keep_gaps: bool = False) -> Column:
        """What a field reads: one column, or several as a matrix of numbers or as `Cells`.

        A row with a gap in any of them is missing, unless `keep_gaps` passes the gap on as None.
        """
        columns = [self[name] for name in names]
        if len(columns) == 1:
            return columns[0]
        present: Mask = (np.logical_or if keep_gaps else np.logical_and).reduce([c.present for c in columns])
        if not keep_gaps and _make_a_matrix([column.values for column in columns]):
            return Column.of_present(np.column_stack([c.values[c.codes[present]] for c in columns]), present)

        columns = [column.take(present).distinct() for column in columns]
        combinations = Column.of_present(np.column_stack([c.codes for c in columns]), present).distinct()
        parts = (Column(c.values, codes) for c, codes in zip(columns, combinations.values.T, strict=True))
        return Column(objects([Cells(row) for row in zip(*parts, strict=True)]), combinations.codes)


def _make_a_matrix(arrays: Sequence[Array]) -> bool:
    """Whether these are numbers that one dtype holds, with no long integer rounded to a float."""
    if not all(array.ndim == 1 and array.dtype.kind in "biuf" for array in arrays):
        return False
    integers = [array for array in arrays if array.dtype.kind in "iu" and array.size]
    return np.result_type(*arrays).kind != "f" or all(a.min() >= -(2**53) and a.max() <= 2**53 for a in integers)


def require_rows(count: int) -> None:
    if not count:
        raise NearkinError("The table is empty. Give one with at least one row.")


def has_ids(dask_frame: Any) -> bool:
    """Whether a Dask frame's index means something. Otherwise it starts again in each partition."""
    return dask_frame.index.name is not None or bool(dask_frame.known_divisions)
