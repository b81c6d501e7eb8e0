"""Inverted lists: an exact index over sparse vectors. Importing this module imports numba."""

import numpy as np

from nearkin.kit import (
    MOST_GROUPS,
    MOST_PAIRS,
    MOST_TRAITS,
    Array,
    Bundle,
    CandidateIndex,
    Floats,
    Ints,
    Mask,
    Ragged,
    Scored,
    Traits,
    checkpoint,
)
from nearkin_plugins.common import sparse_kernels as kernels
from nearkin_plugins.common.sorting import order_of
from nearkin_plugins.common.sparse import Ratio
from nearkin_plugins.common.sparse_lists import BLOCK, DENSE, STEPS, Form, Lists, Rows, invert, number

_PAIRS_IN_A_TURN = 1 << 16
_NO_AMOUNTS, _NO_TALLIES = np.empty(0), np.empty(0, np.int64)


class InvertedLists(CandidateIndex):
    """For each key, the vectors that hold it.

    Keys are numbered as terms, rarest first. If two vectors first meet at some term, they overlap by no more than
    what each has left from there on. Each list is sorted by the share that its vectors have left, so a search reads
    only the heads of the query's rarest lists, and one index serves every threshold. This is prefix and positional
    filtering (Bayardo, Ma and Srikant, 2007; Xiao, Wang, Lin and Yu, 2008), with amounts.
    """

    reach = 0.02

    def __init__(self, ratio: Ratio, vectors: Bundle) -> None:
        self._ratio, self._everything = ratio, np.ones(len(vectors), bool)
        overlap, over = ratio.overlap, ratio.over
        self._form = Form(overlap == "count", overlap == "products", over == "union", over == "norms")
        _, vocabulary, tallies = _numbered(_plain(vectors.keys.data))
        by_rarity = order_of(tallies)
        self._slots, self._vocabulary, _ = _numbered(vocabulary[by_rarity[1:]], slots_to_a_key=4)
        self._rows = rows = self._as_rows(vectors)

        spans = np.zeros(len(vectors) + -len(vectors) % BLOCK, np.float32)
        with np.errstate(over="ignore"):
            spans[: len(vectors)] = np.sqrt(rows.sizes) if over == "norms" else rows.sizes
        self._amounts, self._lists = (
            np.empty_like(rows.amounts),
            Lists(
                Ragged.of_lengths(None, tallies[by_rarity]).offsets,
                np.empty_like(rows.terms),
                np.empty(len(rows.amounts), np.float32),
                np.empty(len(rows.terms), np.uint8),
                spans,
                np.zeros((np.count_nonzero(tallies * DENSE > len(vectors)), len(spans)), np.float32),
            ),
        )
        room = np.zeros(len(vectors)), np.zeros_like(tallies), np.zeros(STEPS, np.int64)
        invert(self._form, rows, self._lists, self._amounts, *room)
        self._coarse, self._largest = _fit_float32(rows.amounts), int(vectors.keys.lengths.max())
        self._whole = np.array_equal(self._amounts, self._lists.amounts)
        self._spare: list[kernels.Scratch] = []

    def table(self, queries: Bundle) -> Floats:
        return self._table(self._as_rows(queries))

    def upper_bounds(self, a: Bundle) -> Floats:
        bounds: Floats = self._table(self._alone(a))[0]
        return bounds

    def bounds_at(self, a: Bundle, positions: Ints) -> Floats:
        query, scratch, scores = self._alone(a), self._scratch(), np.empty(len(positions))
        scratch.asked[query.terms] = 1.0 if self._form.counts else query.amounts
        positions = np.array(positions, np.int64)
        kernels.score_some(self._form, self._rows, scratch.asked, query.sizes[0], positions, scores)
        scratch.asked[query.terms] = 0.0
        self._spare.append(scratch)
        return scores

    def traits(self) -> Traits | None:
        """A set's terms, hashed, and its size."""
        if not self._form.counts:
            return None
        rows = self._rows
        return Traits(np.bitwise_or.reduceat(self._bits(rows.terms), rows.offsets[:-1]), rows.sizes.astype(np.int64))

    def trait_bounds(self, a: Bundle) -> tuple[int, Floats]:
        terms, sizes = self._terms_of(a.keys), np.arange(min(self._largest, MOST_GROUPS) + 1.0)[:, None]
        bits = int(np.bitwise_or.reduce(self._bits(terms := terms[terms > 0])))
        overlaps = np.arange(len(terms) - bits.bit_count(), len(terms) + 1)  # Terms that share a bit may all be there.
        overlaps[0] = 0
        return bits, self._ratio.of(np.minimum(overlaps, sizes), a.sizes, np.maximum(sizes, 1))

    def _bits(self, terms: Ints) -> Array:
        """The commonest terms have a bit each, and the others share the rest."""
        ranks, own = len(self._vocabulary) - 1 - terms, MOST_TRAITS // 2
        return np.uint64(1) << np.where(ranks < own, ranks, own + ranks % own).astype(np.uint64)

    def above(self, queries: Bundle, floor: float) -> Scored | None:
        return self._search(queries, float(floor), 0, self._everything)

    def nearest(self, queries: Bundle, k: int, allowed: Mask | None) -> Scored | None:
        k = min(int(k), len(self._everything) + 1)
        return self._search(queries, 0.0, k, self._everything if allowed is None else _plain(allowed))

    def _search(self, queries: Bundle, floor: float, k: int, allowed: Mask) -> Scored | None:
        asking, scratch = self._as_rows(queries), self._scratch()
        shared = self._form, self._rows, self._lists, asking, scratch
        coarse, parts, done, pairs = self._coarse and _fit_float32(asking.amounts), [], 0, 0
        while True:
            done, count = kernels.search(*shared, done, floor, np.empty((1, k)), allowed, coarse)
            parts.append([found[:count].copy() for found in scratch[-3:]])
            if done == len(asking.sizes):
                break
            if (pairs := pairs + count) > MOST_PAIRS:
                return None
            checkpoint()
        self._spare.append(scratch)
        return Scored(*(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))))

    def _table(self, asking: Rows) -> Floats:
        table = np.zeros((len(asking.sizes), len(self._everything)))
        kernels.score_all(self._form, self._lists, self._amounts, self._rows.sizes, asking, table, self._whole)
        return table

    def _scratch(self) -> kernels.Scratch:
        """It takes longer to make than one query does, so it goes back to `_spare` after use."""
        try:
            return self._spare.pop()
        except IndexError:
            terms, rows = len(self._vocabulary), len(self._lists.spans)
            zeros = np.zeros(terms), np.zeros(rows, np.float32), np.zeros(rows, bool)
            lists = np.empty(rows + 1, np.uint32), np.empty(terms, np.uint32), np.empty(terms)
            room = rows + _PAIRS_IN_A_TURN
            return kernels.Scratch(*zeros, *lists, np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))

    def _alone(self, a: Bundle) -> Rows:
        amounts = _NO_AMOUNTS if self._form.counts else _plain(a.amounts)
        return Rows(np.array([0, len(a.keys)]), self._terms_of(a.keys), amounts, np.array([a.sizes]))

    def _terms_of(self, keys: Ints) -> Ints:
        terms = np.empty(len(keys), np.uint32)
        number(self._slots, self._vocabulary, len(self._vocabulary), _plain(keys), terms, _NO_TALLIES)
        return terms

    def _as_rows(self, vectors: Bundle) -> Rows:
        amounts = _NO_AMOUNTS if self._form.counts else _plain(vectors.amounts.data)
        return Rows(_plain(vectors.keys.offsets), self._terms_of(vectors.keys.data), amounts, _plain(vectors.sizes))


def _numbered(keys: Ints, slots_to_a_key: float = 1.2) -> tuple[Ints, Ints, Ints]:
    """A hash table, the different keys in order of appearance from place 1 on, and how often each comes."""
    slots = np.zeros(1 << int(slots_to_a_key * len(keys)).bit_length(), np.uint32)
    vocabulary, tallies = np.empty(len(keys) + 1, np.int64), np.zeros(len(keys) + 1, np.int64)
    count = number(slots, vocabulary, 1, keys, np.empty(len(keys), np.uint32), tallies)
    return slots, vocabulary[:count], tallies[:count]


def _plain(array: Array) -> Array:
    """Numba would compile each kernel again for an array that is read-only or has gaps."""
    return array if array.flags.carray else array.copy()


def _fit_float32(amounts: Floats) -> bool:
    """Whether sums of their products do."""
    return not len(amounts) or bool(amounts[amounts.argmin()] > 1e-15 and amounts[amounts.argmax()] < 1e15)
