"""Sparse vectors: what sets, bags, documents and the feature counts of graphs have in common.

A batch is a `Bundle` of `keys` (ragged, sorted, stable 64-bit hashes of the items), their positive `amounts`
(left out for sets) and `sizes`, each vector's overlap with itself. Keys need no vocabulary, so an item that was
never fitted is compared like any other. Two items share a key with probability 2^-64.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any, Literal, cast

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, CandidateIndex, Floats, Ints, Ragged, concat_encoded, digest
from nearkin_plugins.common.sorting import distinct, order_of

VALUES_AT_ONCE = 4096

_EMPTY_KEY = 0
_SIEVE_SLOTS = 1 << 16
_FEWEST_KEYS_TO_SIEVE = 1000
_FEWEST_KEYS_TO_COMPILE_FOR = 50_000
_MOST_KEYS_IN_A_SIEVE = _SIEVE_SLOTS // 4


class _Keys(dict[Hashable, int]):
    """Hashes each item once."""

    def __missing__(self, item: Hashable) -> int:
        return self.setdefault(item, int.from_bytes(digest(item)[:8], signed=True))

    def of(self, items: Iterable[Hashable]) -> Ints:
        return np.fromiter(map(self.__getitem__, items), np.int64)


def keys_of(items: Iterable[Hashable]) -> Ints:
    """A key for each item, the same in every process. Items are text, integers or tuples of those."""
    return _Keys().of(items)


@dataclass(frozen=True)
class Ratio:
    """A similarity of sparse vectors: their overlap, over a blend of their two sizes."""

    overlap: Literal["count", "minima", "products"]
    over: Literal["union", "sum", "norms"]

    def encode(self, vectors: Sequence[Any] | Array) -> Bundle:
        """Mappings of item to amount as a batch. Where overlap is a count, any collections of items will do."""
        return in_parts(partial(self._encode_part, _Keys()), vectors)

    def assemble(self, count: int, owners: Ints, keys: Ints, amounts: Floats) -> Bundle:
        """A batch of `count` vectors from parallel entries in any order, with no negative amount. Repeats add up.

        An empty vector gets a key of its own, which makes it equal to other empty ones and unlike the rest.
        """
        held = amounts > 0
        empty = np.flatnonzero(np.bincount(owners[held], minlength=count) == 0)
        owners, keys = np.append(owners[held], empty), np.append(keys[held], np.full(len(empty), _EMPTY_KEY))
        vocabulary, ranks = distinct(keys)
        order = order_of(entries := owners * len(vocabulary) + ranks)
        fresh = np.diff(entries[order], prepend=-1) > 0
        totals = np.bincount(fresh.cumsum() - 1, np.append(amounts[held], np.ones(len(empty)))[order])
        lengths = np.bincount(owners[order[fresh]], minlength=count)
        return self.bundle(Ragged.of_lengths(keys[order[fresh]], lengths), totals.astype(np.float64, copy=False))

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
        if len(firsts.keys.data) >= _FEWEST_KEYS_TO_COMPILE_FOR:
            from nearkin_plugins.common.sparse_pairs import paired_overlaps

            overlaps = paired_overlaps(self._arrays(firsts), self._arrays(seconds), self.overlap == "products")
            return self.of(overlaps, firsts.sizes, seconds.sizes)
        vocabulary, ranks = np.unique(np.append(firsts.keys.data, seconds.keys.data), return_inverse=True)
        owners, split = seconds.keys.owners, len(firsts.keys.data)
        # Numbered by pair and then by key, all of `firsts` is one sorted vector.
        sought, held = owners * len(vocabulary) + ranks[split:], firsts.keys.owners * len(vocabulary) + ranks[:split]
        mine, theirs = _matching(held, sought)
        weighted = self.overlap != "count"
        shared = self._shared(firsts.amounts.data[mine], seconds.amounts.data[theirs]) if weighted else None
        overlaps = np.bincount(owners[theirs], shared, len(seconds)).astype(np.float64, copy=False)
        return self.of(overlaps, firsts.sizes, seconds.sizes)

    def table(self, queries: Bundle, others: Bundle) -> Floats:
        """`similarities` for each of a batch, from the lists of the others that hold each of its keys."""
        vocabulary, terms = np.unique(queries.keys.data, return_inverse=True)
        held, entries = common_keys(vocabulary, others.keys.data)
        order = order_of(held)
        lists = Ragged.of_lengths(entries[order], np.bincount(held, minlength=len(vocabulary)))
        holders, table = others.keys.owners, np.empty((len(queries), len(others)))
        for line, (start, stop) in enumerate(pairwise(queries.keys.offsets.tolist())):
            theirs, shared = lists[terms[start:stop]], None
            if self.overlap != "count":
                ours = queries.amounts.data[start:stop].repeat(theirs.lengths)
                shared = self._shared(ours, others.amounts.data[theirs.data])
            overlaps: Array = np.bincount(holders[theirs.data], shared, len(others))
            table[line] = self.of(overlaps, queries.sizes[line], others.sizes)
        return table

    def of(self, overlaps: Floats, size: float | Floats, sizes: Floats) -> Floats:
        if self.over == "norms":
            return overlaps / np.sqrt(size * sizes)
        return overlaps / (size + sizes - overlaps if self.over == "union" else size + sizes)

    def _encode_part(self, known: _Keys, vectors: Sequence[Any]) -> Bundle:
        owners = np.repeat(np.arange(len(vectors)), [len(vector) for vector in vectors])
        keys = known.of(chain.from_iterable(vectors))
        if self.overlap == "count":
            return self.assemble(len(vectors), owners, keys, np.ones(len(keys)))
        amounts = np.fromiter(chain.from_iterable(vector.values() for vector in vectors), np.float64, len(keys))
        return self.assemble(len(vectors), owners, keys, amounts)

    def _arrays(self, vectors: Bundle) -> tuple[Ints, Ints, Floats]:
        keys = vectors.keys
        return keys.offsets, keys.data, np.ones(len(keys.data)) if self.overlap == "count" else vectors.amounts.data

    def _shared(self, a: Floats, b: Floats) -> Floats:
        return a * b if self.overlap == "products" else np.minimum(a, b)


COSINE = Ratio("products", "norms")
SETS = Ratio("count", "union")


def in_parts(encode: Callable[[Any], Bundle], values: Sequence[Any] | Array) -> Bundle:
    """`encode(values)`, a part at a time, since its working arrays are many times the size of its result."""
    parts = [encode(values[start : start + VALUES_AT_ONCE]) for start in range(0, len(values) or 1, VALUES_AT_ONCE)]
    return parts[0] if len(parts) == 1 else cast(Bundle, concat_encoded(parts))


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

    def similarity_table(self, queries: Any, others: Any) -> Floats:
        return self.ratio.table(queries, others)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        from nearkin_plugins.common.sparse_index import InvertedLists

        return InvertedLists(self.ratio, encoded)
