"""Sparse vectors: what sets, bags, documents and the feature counts of graphs have in common.

A batch is a `Bundle` of `keys` (ragged, sorted, stable 64-bit hashes of the items), their positive `amounts`
(left out for sets) and `sizes`, each vector's overlap with itself. Keys need no vocabulary, so an item that was
never fitted is compared like any other. Two items share a key with probability 2^-64.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from typing import Any, Literal, cast

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, CandidateIndex, Floats, Ints, Mask, Ragged, concat_encoded, digest, repositioned
from nearkin_plugins.common.sorting import distinct, order_within, sorted_within
from nearkin_plugins.common.sparse_pairs import paired_overlaps

VALUES_AT_ONCE = 4096

_EMPTY_KEY = 0
_SIEVE_SLOTS = 1 << 16
_FEWEST_KEYS_TO_SIEVE = 1000
_FEWEST_NUMBERS_TO_SORT = 2000
_MOST_KEYS_REMEMBERED = 1 << 17
_MOST_KEYS_IN_A_SIEVE = _SIEVE_SLOTS // 4


class Keys(dict[Hashable, int]):
    """A key for each item, the same in every process. Items are text, integers or tuples of those.

    An item's key is that of its `name`, if that is given. One whose name is None is no item.
    """

    def __init__(self, name: Callable[[Any], str | None] | None = None) -> None:
        self._name = name

    def __missing__(self, item: Hashable) -> int:
        name = self._name(item) if self._name else item
        key = self[item] = _EMPTY_KEY if name is None else int.from_bytes(digest(name)[:8], signed=True)
        return key

    def of(self, items: Iterable[Hashable]) -> Ints:
        listed: list[Any] = list(items)
        if len(listed) > _FEWEST_NUMBERS_TO_SORT and type(listed[0]) is int:
            with suppress(TypeError, OverflowError):  # Equal integers are seldom one object, which slows a dict down.
                numbers, places = distinct(np.frombuffer(array("q", listed), np.int64))
                return np.fromiter(map(self.__getitem__, numbers.tolist()), np.int64, len(numbers))[places]
        return np.fromiter(map(self.__getitem__, listed), np.int64, len(listed))

    def of_each(self, collections: Sequence[Any] | Array) -> Ragged:
        return Ragged.of_lengths(self.of(chain.from_iterable(collections)), list(map(len, collections)))

    def trim(self) -> None:
        """Call it after a batch, if these keys are kept for the next."""
        if len(self) > _MOST_KEYS_REMEMBERED:
            self.clear()


def keys_of(items: Iterable[Hashable]) -> Ints:
    return Keys().of(items)


@dataclass(frozen=True)
class Ratio:
    """A similarity of sparse vectors: their overlap, over a blend of their two sizes."""

    overlap: Literal["count", "minima", "products"]
    over: Literal["union", "sum", "norms"]

    def encode(self, vectors: Sequence[Any] | Array, known: Keys) -> Bundle:
        """Collections of items as a batch. A mapping gives their amounts, and elsewhere each has 1."""
        encoded = in_parts(partial(self._encode_part, known), vectors)
        known.trim()
        return encoded

    def assemble(self, keys: Ragged, amounts: Floats | None = None) -> Bundle:
        """A batch from each vector's keys in any order, with positive amounts or else 1 each. Repeats add up.

        An empty vector gets a key of its own, which makes it equal to other empty ones and unlike the rest.
        """
        if np.count_nonzero(lengths := keys.lengths) < len(lengths):
            empty = keys.offsets[:-1][lengths == 0]
            keys = Ragged.of_lengths(np.insert(keys.data, empty, _EMPTY_KEY), np.maximum(lengths, 1))
            amounts = None if amounts is None else np.insert(amounts, empty, 1.0)
        data = sorted_within(keys) if amounts is None else keys.data[order := order_within(keys)]
        fresh = np.empty(len(data) + 1, bool)
        np.not_equal(data[1:], data[:-1], out=fresh[1:-1])
        fresh[keys.offsets] = True
        starts = fresh.nonzero()[0]
        totals = starts[1:] - starts[:-1] if amounts is None else np.add.reduceat(amounts[order], starts[:-1])
        return self.bundle(Ragged(data[starts[:-1]], starts.searchsorted(keys.offsets)), totals.astype(np.float64))

    def bundle(self, keys: Ragged, amounts: Floats) -> Bundle:
        """A batch from vectors that are in order already: none is empty, and every amount is positive."""
        if self.overlap == "count":
            return Bundle(keys=keys, sizes=keys.lengths.astype(np.float64))
        sizes = np.bincount(keys.owners, self._shared(amounts, amounts), len(keys))
        return Bundle(keys=keys, amounts=Ragged(amounts, keys.offsets), sizes=sizes)

    def overlaps(self, a: Bundle, others: Bundle) -> Floats:
        """The count of shared keys, sum of minima or dot product of one vector with each of a batch."""
        mine, theirs = common_keys(a.keys, others.keys.data)
        owners = others.keys.offsets.searchsorted(theirs, "right") - 1
        shared = None if self.overlap == "count" else self._shared(a.amounts[mine], others.amounts.data[theirs])
        # Adding in key order makes a pair's sum the same in every batch, and in both directions.
        return np.bincount(owners, shared, len(others)).astype(np.float64, copy=False)

    def similarities(self, a: Bundle, others: Bundle) -> Floats:
        return self.of(self.overlaps(a, others), a.sizes, others.sizes)

    def paired_similarities(self, firsts: Bundle, seconds: Bundle) -> Floats:
        """The similarity of each vector of one batch to the one at the same place in another."""
        overlaps, kernel = np.empty(len(firsts)), paired_overlaps.taking(len(firsts.keys.data))
        kernel(self._arrays(firsts), self._arrays(seconds), self.overlap == "products", overlaps)
        return self.of(overlaps, firsts.sizes, seconds.sizes)

    def of(self, overlaps: Floats, size: float | Floats, sizes: Floats) -> Floats:
        if self.over == "norms":
            return overlaps / np.sqrt(size * sizes)
        return overlaps / (size + sizes - overlaps if self.over == "union" else size + sizes)

    def _encode_part(self, known: Keys, vectors: Sequence[Any]) -> Bundle:
        keys, amounts = known.of_each(vectors), None
        held = keys.data != _EMPTY_KEY
        mappings = {kind for kind in set(map(type, vectors)) if issubclass(kind, Mapping)}
        if mappings and self.overlap != "count":
            given = (vector.values() if type(vector) in mappings else repeat(1.0, len(vector)) for vector in vectors)
            amounts = np.fromiter(chain.from_iterable(given), np.float64, len(keys.data))
            held &= amounts > 0
        if np.count_nonzero(held) < len(held):
            keys, amounts = kept(keys, held), None if amounts is None else amounts[held]
        return self.assemble(keys, amounts)

    def _arrays(self, vectors: Bundle) -> tuple[Ints, Ints, Floats]:
        return vectors.keys.offsets, vectors.keys.data, np.empty(0) if self.overlap == "count" else vectors.amounts.data

    def _shared(self, a: Floats, b: Floats) -> Floats:
        return a * b if self.overlap == "products" else np.minimum(a, b)


COSINE = Ratio("products", "norms")
SETS = Ratio("count", "union")


def in_parts(encode: Callable[[Any], Bundle], values: Any) -> Bundle:
    """`encode(values)`, a part at a time, since its working arrays are many times the size of its result."""
    if len(values) <= VALUES_AT_ONCE:
        return encode(values)
    parts = []
    for start in range(0, len(values), VALUES_AT_ONCE):
        with repositioned(start.__add__):
            parts.append(encode(values[start : start + VALUES_AT_ONCE]))
    return cast(Bundle, concat_encoded(parts))


def kept(keys: Ragged, wanted: Mask) -> Ragged:
    """The arrays with only the `wanted` of their elements."""
    places = wanted.nonzero()[0]
    return Ragged(keys.data[places], places.searchsorted(keys.offsets))


def common_keys(vocabulary: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """The positions, in a sorted `vocabulary` that is not empty and in `keys`, of the keys that both have."""
    if len(keys) < _FEWEST_KEYS_TO_SIEVE or len(vocabulary) > _MOST_KEYS_IN_A_SIEVE:
        return _matching(vocabulary, keys)
    # Looking at 16 bits of each key spares most of them the binary search.
    sieve = np.zeros(_SIEVE_SLOTS, bool)
    sieve[vocabulary & (_SIEVE_SLOTS - 1)] = True
    suspects = np.flatnonzero(sieve.take(keys & (_SIEVE_SLOTS - 1)))
    places, found = _matching(vocabulary, keys[suspects])
    return places, suspects[found]


def _matching(vocabulary: Ints, keys: Ints) -> tuple[Ints, Ints]:
    places = vocabulary.searchsorted(keys)
    found = (vocabulary.take(places, mode="clip") == keys).nonzero()[0]
    return places[found], found


class SparseMetric(nk.Metric):
    """A metric that is a `ratio` of sparse vectors. A subclass's `encode` returns what that ratio encodes."""

    symmetric = True

    @property
    def effort(self) -> float:
        return 0.3

    @property
    def ratio(self) -> Ratio:
        return COSINE

    @property
    def identity(self) -> bool:
        return self.ratio.over != "sum"

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.ratio.similarities(a, others)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.ratio.paired_similarities(firsts, seconds)

    def tokens_of(self, encoded: Any) -> Ragged:
        keys: Ragged = encoded.keys
        return keys

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        from nearkin_plugins.common.sparse_index import InvertedLists

        return InvertedLists(self.ratio, encoded)
