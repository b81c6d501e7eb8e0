"""A column of cells, held as its values and a code per row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count
from typing import Any, Self

import numpy as np

from nearkin.data.arrays import Array, Ints, Mask
from nearkin.data.cells import digest, has_nanoseconds, plain_cell
from nearkin.errors import each

MISSING = -1
EXACT_IN_FLOAT = 2**53
_FEW = 16
"""With this many values to each row that is taken, sorting the rows' codes beats a pass over the values."""
_A_GAP = np.array([MISSING], np.int32)
_WORDS_IN_THE_CACHE = 12_000


class Cells(tuple[Any, ...]):
    """One row of a field that reads several columns, as opposed to a tuple in a single cell."""


def objects(values: Sequence[Any]) -> Array:
    """A 1-D object array, even where the values are sequences of one length."""
    return np.fromiter(values, object, len(values))


def python_values(values: Array) -> list[Any]:
    """Scalars as Python objects, and the rows of a matrix as arrays."""
    if values.ndim != 1:
        return list(values)
    return list(map(plain_cell, values)) if has_nanoseconds(values) else values.tolist()


def concat_codes(parts: Sequence[Any]) -> Ints:
    """The `codes` of several parts, for their `values` laid end to end."""
    starts = accumulate((len(part.values) for part in parts), initial=0)
    shifted = [
        np.where(part.codes < 0, MISSING, part.codes + start) if start else part.codes
        for part, start in zip(parts, starts, strict=False)
    ]
    return np.concatenate(shifted, dtype=np.int32)


def concat_exactly(arrays: Sequence[Array]) -> Array:
    """1-D arrays end to end. Unlike dtypes become objects, since numpy would round large integers to floats."""
    arrays = [array for array in arrays if len(array)] or arrays[:1]
    if len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays)
    return objects([value for array in arrays for value in python_values(array)])


@dataclass(frozen=True, eq=False)
class Column:
    """Row `i` holds `values[codes[i]]`, or nothing where its code is -1. Every value is in some row.

    Text and other scalar objects appear once in `values`, so work on them is done once. Numbers, dates
    and matrices keep a typed array, with repeats. A column iterates like a list of its cells.
    """

    values: Array
    codes: Ints
    order: tuple[Any, ...] | None = None
    """The levels, if this was an ordered categorical."""
    zone: str | None = None
    """The time zone that its times came in, if any. `values` holds them in UTC."""
    single: bool = False
    """Whether its numbers came as 32-bit floats. `values` holds 64, in which such a 0.7 is below 0.7."""
    printed: bool = False
    """Whether it looks like the text that Dask makes of lists and other objects."""

    @classmethod
    def of_present(cls, values: Array, present: Mask) -> Self:
        """A column whose `present` rows hold `values` in turn."""
        codes = np.full(len(present), MISSING, np.int32)
        codes[present] = np.arange(len(values), dtype=np.int32)
        return cls(values, codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        code = self.codes[row]
        return None if code == MISSING else python_values(self.values[code : code + 1])[0]

    def __iter__(self) -> Iterator[Any]:
        return map([*python_values(self.values), None].__getitem__, self.codes.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        typed = self.values.dtype != object and self.complete
        return np.asarray(self.values[self.codes] if typed else list(self), dtype)

    @cached_property
    def present(self) -> Mask:
        return self.codes > MISSING

    @cached_property
    def complete(self) -> bool:
        return not len(self.codes) or self.codes.item(self.codes.argmin()) > MISSING

    @cached_property
    def counts(self) -> Ints:
        """How many rows hold each of `values`."""
        return np.bincount(self.codes[self.present], minlength=len(self.values))

    @cached_property
    def types(self) -> frozenset[type]:
        """The Python types of its cells."""
        return frozenset(map(type, python_values(self.values if self.values.dtype == object else self.values[:1])))

    @cached_property
    def fits_floats(self) -> bool:
        """Whether its numbers, which are whole, could all be floats without rounding."""
        return bool(int(self.values.min()) >= -EXACT_IN_FLOAT and int(self.values.max()) <= EXACT_IN_FLOAT)

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def take(self, rows: Ints | Mask | slice) -> Self:
        """The column of these rows alone."""
        codes = self.codes[rows]
        if len(codes) > _FEW and MISSING < codes[0] < codes[1] and (codes[1:] > codes[:-1]).all():
            return self._with(self.values.take(codes, axis=0), np.arange(len(codes), dtype=np.int32))
        if len(codes) * _FEW < max(len(self.values), _FEW**3):
            ordered = np.concatenate([codes, _A_GAP])
            ordered.sort()
            kept = ordered[1:][ordered[1:] != ordered[:-1]]
            return self._with(self.values[kept], kept.searchsorted(codes, "right").astype(np.int32) - 1)
        used = np.zeros(len(self.values) + 1, bool)
        used[codes] = True
        return self._with(self.values, codes).keep(used[:-1])

    def pick(self, rows: Ints) -> Self:
        """`take` for showing rows. Plain numbers are copied row by row, which is quicker than finding the repeats."""
        if self.values.ndim > 1 or self.values.dtype.kind not in "biuf" or self.single or not self.complete:
            return self.take(rows)
        return self._with(self.values[self.codes[rows]], np.arange(len(rows), dtype=np.int32))

    def keep(self, wanted: Mask) -> Self:
        """The column with only the `wanted` of its values. Rows that held another become missing."""
        if np.count_nonzero(wanted) == len(wanted):
            return self
        return self._recoded(self.values[wanted], np.where(wanted, np.cumsum(wanted) - 1, MISSING))

    def without_blanks(self) -> Self:
        """The column with a gap for each cell of blank text."""
        if self.values.dtype != object or not any(issubclass(kind, str) for kind in self.types):
            return self
        if self.types == {str} and all(map(str.strip, self.values.tolist())):
            return self
        return self.keep(np.array([not isinstance(value, str) or bool(value.strip()) for value in self.values], bool))

    def distinct(self) -> Self:
        """The same cells, with no number, date or row of a matrix twice in `values`."""
        if self.values.dtype == object or not self.values.size:
            return self
        if self.values.ndim == 1:
            return self._recoded(*np.unique(self.values, return_inverse=True))
        # Sorting by hashes brings equal rows together, and is ten times quicker than comparing them to sort.
        rows = self.values.reshape(len(self.values), -1)
        order = np.argsort(content_keys(rows + np.float64(0) if rows.dtype.kind == "f" else rows.astype(np.int64)))
        rows, codes = rows.take(order, axis=0), np.empty(len(rows), np.int32)
        firsts = np.append(True, (rows[1:] != rows[:-1]).any(axis=1))
        codes[order] = np.cumsum(firsts) - 1
        return self._recoded(self.values.take(order[firsts], axis=0), codes)

    def map(self, function: Callable[[Any], Any]) -> Self:
        """Apply `function` once to each of `values`. Where it returns None, the cell becomes missing."""
        results = each(function, python_values(self.values))
        kept = np.array([result is not None for result in results], bool)
        return self._with(objects(results), self.codes).keep(kept)

    def sample(self, size: int, seed: int = 0) -> Ints:
        """A seeded sample of the rows that have a value, which holds the same cells in any row order."""
        rows, keys = np.flatnonzero(self.present), content_keys(self.values)
        if keys.dtype.kind == "S":  # As numbers, their first bytes sort the same way, and faster.
            keys = keys.astype("S8").view(">u8").astype(np.uint64)
        rows = rows[np.argsort(keys[self.codes[rows]])]
        if len(rows) <= size:
            return rows
        return rows[np.random.default_rng(seed).choice(len(rows), size, replace=False)]

    def _recoded(self, values: Array, new_codes: Ints) -> Self:
        codes = np.empty(len(new_codes) + 1, np.int32)
        codes[:-1], codes[-1] = new_codes.reshape(-1), MISSING
        return self._with(values, codes[self.codes])

    def _with(self, values: Array, codes: Ints) -> Self:
        """Several times quicker than `dataclasses.replace`, which counts in a change of one row."""
        return type(self)(values, codes, self.order, self.zone, self.single, self.printed)


def content_keys(values: Array) -> Array:
    """Sort keys that depend on each value's content, not on its position."""
    if values.ndim > 1 and values.dtype.itemsize == 8:
        return _row_hashes(values.reshape(len(values), values[:1].size))
    if values.ndim == 1 and values.dtype != object:
        return values
    try:
        return np.array([digest(value) for value in values], "S16")
    except TypeError:
        return np.arange(len(values))


def _row_hashes(matrix: Array) -> Array:
    """Integer arithmetic wraps and never rounds, so equal rows always hash alike."""
    odd = np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64) * 2 + 1
    step, hashes = 1 + _WORDS_IN_THE_CACHE // max(matrix.shape[1], 1), np.empty(len(matrix), np.uint64)
    odds = np.tile(odd, min(step, len(matrix)))  # Numpy is slow along short rows, so it is given one long one.
    for start in range(0, len(matrix), step):
        part = matrix[start : start + step]
        words: Array = part.ravel().view(np.uint64)
        # Round floats differ only in their high bits, which the shifts bring down.
        words = words ^ (words >> 32)
        words *= odds[: len(words)]
        words ^= words >> 29
        np.einsum("ij->i", words.reshape(part.shape), out=hashes[start : start + step])
    return hashes


def factorize(cells: Iterable[Any]) -> tuple[list[Any], Ints]:
    """The distinct cells in order of appearance, and each cell's position among them."""
    seen: dict[Any, int] = {}
    firsts = np.fromiter(map(seen.setdefault, cells, count()), np.intp)
    codes = np.empty(len(firsts), np.int32)
    codes[np.fromiter(seen.values(), np.intp)] = np.arange(len(seen))
    return list(seen), codes[firsts]
