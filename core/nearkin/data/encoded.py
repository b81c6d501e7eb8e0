"""The shapes that encoded values take: arrays, ragged arrays, and bundles of those.

All three have a length, give one value for an integer and a batch for a slice or an array of positions.
That lets the engine subset, extend and store any metric's encoding without knowing what it means.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from nearkin.data.arrays import Array, Ints

_BYTES_PER_OBJECT = 100
_FEW = 256
_INTEGERS = (int, np.integer)


@dataclass(eq=False)  # Freezing it would triple the cost of making one, which every query does.
class Ragged:
    """Arrays of different lengths, end to end: number `i` is `data[offsets[i]:offsets[i + 1]]`."""

    data: Any
    """An array, or any other `Encoded`."""
    offsets: Ints

    @classmethod
    def of(cls, arrays: Sequence[Any], dtype: DTypeLike) -> Self:
        filled = [np.asarray(array, dtype) for array in arrays if len(array)]
        data = np.concatenate(filled) if filled else np.empty(0, dtype)
        return cls.of_lengths(data, [len(array) for array in arrays])

    @classmethod
    def of_lengths(cls, data: Any, lengths: Ints | Sequence[int]) -> Self:
        if len(lengths) == 1:
            return cls(data, np.array([0, lengths[0]], np.int64))
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.add.accumulate(np.asarray(lengths, np.int64), out=offsets[1:])
        return cls(data, offsets)

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> Ints:
        """For each element of `data`, the number of the array that holds it."""
        if len(self.offsets) == 2:
            return np.zeros(self.offsets[1], np.intp)
        return np.arange(len(self.offsets) - 1).repeat(self.lengths)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, _INTEGERS):
            return self.data[self.offsets[at] : self.offsets[at + 1]]
        if isinstance(at, slice) and at.step is None:
            start, stop, _ = at.indices(len(self))
            if stop - start == len(self):
                return self
            offsets = self.offsets[start : max(start, stop) + 1]
            return type(self)(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])
        starts, stops = self.offsets[:-1][at], self.offsets[1:][at]
        if len(starts) == 1:
            places = np.arange(starts.item(), stops.item())
            return self.of_lengths(self.data[places], [len(places)])
        data, lengths = self.data, stops - starts
        offsets, plain = self.of_lengths(None, lengths).offsets, type(data) is np.ndarray and not data.dtype.hasobject
        if plain and offsets[-1] > _FEW and data.flags.c_contiguous and not np.count_nonzero(lengths != lengths[0]):
            # Arrays of one length are copied whole, from a view of every run of that length, which is much faster.
            shape = len(data) - lengths[0] + 1, lengths[0], *data.shape[1:]
            runs = np.ndarray(shape, data.dtype, data, 0, (data.strides[0], *data.strides))
            return type(self)(runs[starts].reshape(offsets[-1], *data.shape[1:]), offsets)
        places = (starts - offsets[:-1]).repeat(lengths)
        places += np.arange(len(places))
        return type(self)(data.take(places, axis=0) if plain else data[places], offsets)


class Bundle:
    """Several encodings of the same values, as attributes: `Bundle(points=..., norms=...)`."""

    def __init__(self, **parts: Any) -> None:
        self.__dict__ = parts

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this bundle has {list(vars(self))}, not {name!r}")

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __iter__(self) -> Iterator["Bundle"]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, at: Any) -> "Bundle":
        if type(at) is np.ndarray and at.shape == (1,) and at.dtype.kind == "i" and at[0] == 0 and len(self) == 1:
            return self  # A lone query.
        return Bundle(**{name: part[at] for name, part in vars(self).items()})


Encoded: TypeAlias = Array | Ragged | Bundle


def size_of(encoded: Any) -> int:
    """About how many bytes a batch takes."""
    if isinstance(encoded, Bundle | Ragged):
        return sum(map(size_of, vars(encoded).values()))
    if not isinstance(encoded, np.ndarray):
        return 0
    return encoded.size * _BYTES_PER_OBJECT if encoded.dtype == object else encoded.nbytes


def concat_encoded(batches: Sequence[Any]) -> Encoded:
    """Batches from one fitted metric, end to end."""
    batches = [batch for batch in batches if len(batch)] or batches[:1]
    first = batches[0]
    if isinstance(first, Bundle):
        return Bundle(**{name: concat_encoded([getattr(b, name) for b in batches]) for name in vars(first)})
    if isinstance(first, Ragged):
        data = concat_encoded([batch.data for batch in batches])
        return Ragged.of_lengths(data, np.concatenate([batch.lengths for batch in batches]))
    return np.concatenate(batches)
