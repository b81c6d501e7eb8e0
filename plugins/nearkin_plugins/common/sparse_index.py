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
    Pairs,
    Ragged,
    Traits,
    checkpoint,
)
from nearkin_plugins.common import sparse_kernels as kernels
from nearkin_plugins.common.sorting import distinct, order_of
from nearkin_plugins.common.sparse import Ratio, common_keys

_SHARE_STEPS = 1 << 16


def _fit_float32(amounts: Floats) -> bool:
    """Whether sums of their products do."""
    return bool(1e-15 < amounts.min(initial=1.0) <= amounts.max(initial=1.0) < 1e15)


class InvertedLists(CandidateIndex):
    """For each key, the vectors that hold it.

    Keys are numbered as terms, rarest first. If two vectors first meet at some term, they overlap by no more than
    what each has left from there on. Each list is sorted by the share that its vectors have left, so a search reads
    only the heads of the query's rarest lists, and one index serves every threshold. This is prefix and positional
    filtering (Bayardo, Ma and Srikant, 2007; Xiao, Wang, Lin and Yu, 2008), with amounts.
    """

    def __init__(self, ratio: Ratio, vectors: Bundle) -> None:
        self._ratio = ratio
        self._form = kernels.Form(ratio.overlap == "products", ratio.over == "union", ratio.over == "norms")
        self._vocabulary, places = distinct(vectors.keys.data)
        counts = np.bincount(places)
        by_rarity = np.argsort(counts, kind="stable")
        self._terms = np.argsort(by_rarity)
        self._rows = rows = self._as_rows(vectors, np.arange(len(places)), places)

        holders = vectors.keys.owners.astype(np.int32)
        # Rounded up, a share is still a bound, and fits in one sort key with its term.
        steps = np.ceil(rows.left / rows.sizes[holders] * _SHARE_STEPS).astype(np.int64)
        entries = order_of((rows.terms.astype(np.int64) + 1) * 2 * _SHARE_STEPS - steps)
        spans = np.sqrt(rows.sizes) if ratio.over == "norms" else rows.sizes
        self._coarse = _fit_float32(rows.amounts)
        with np.errstate(over="ignore"):
            self._lists = kernels.Lists(
                Ragged.of_lengths(entries, counts[by_rarity]).offsets,
                holders[entries],
                rows.amounts.astype(np.float32)[entries],
                (steps / _SHARE_STEPS).astype(np.float32)[entries],
                entries,
                np.pad(spans, (0, -len(vectors) % kernels.BLOCK)).astype(np.float32),
            )
        self._everything, self._largest = np.ones(len(vectors), bool), int(np.diff(rows.offsets).max())

    def upper_bounds(self, a: Bundle) -> Floats | None:
        overlaps, (terms, amounts) = np.zeros(len(self._everything), np.float32), self._terms_of(a)
        if not (self._coarse and _fit_float32(amounts)):
            return None
        error = kernels.accumulate(self._form, self._lists, terms, amounts, overlaps)
        return np.minimum(self._ratio.of(overlaps * np.float64(1 + error), a.sizes, self._rows.sizes), 1.0)

    def bounds_at(self, a: Bundle, positions: Ints) -> Floats:
        return kernels.score_some(self._form, self._rows, *self._terms_of(a), float(a.sizes), positions)

    def traits(self) -> Traits | None:
        """A set's terms, hashed, and its size."""
        if self._ratio.overlap != "count":
            return None
        rows = self._rows
        return Traits(np.bitwise_or.reduceat(self._bits(rows.terms), rows.offsets[:-1]), rows.sizes.astype(np.int64))

    def trait_bounds(self, a: Bundle) -> tuple[int, Floats]:
        terms, sizes = self._terms_of(a)[0], np.arange(min(self._largest, MOST_GROUPS) + 1.0)[:, None]
        bits = int(np.bitwise_or.reduce(self._bits(terms)))
        overlaps = np.arange(len(terms) - bits.bit_count(), len(terms) + 1)  # Terms that share a bit may all be there.
        overlaps[0] = 0
        return bits, self._ratio.of(np.minimum(overlaps, sizes), a.sizes, np.maximum(sizes, 1))

    def _bits(self, terms: Ints) -> Array:
        """The commonest terms have a bit each, and the others share the rest."""
        ranks, own = len(self._terms) - 1 - terms, MOST_TRAITS // 2
        return np.uint64(1) << np.where(ranks < own, ranks, own + ranks % own).astype(np.uint64)

    def above(self, queries: Bundle, floor: float) -> Pairs | None:
        return self._search(queries, float(floor), 0, self._everything)

    def nearest(self, queries: Bundle, k: int, allowed: Mask | None) -> Pairs | None:
        return self._search(queries, 0.0, int(k), self._everything if allowed is None else np.array(allowed))

    def _search(self, queries: Bundle, floor: float, k: int, allowed: Mask) -> Pairs | None:
        places, entries = common_keys(self._vocabulary, queries.keys.data)
        asking = self._as_rows(queries, entries, places)
        values, counts = np.empty(0, np.int32), np.empty(0, np.int64)
        shared = self._form, self._rows, self._lists, asking, self._coarse and _fit_float32(asking.amounts)
        while len(counts) < len(queries):
            checkpoint()
            if len(values) > MOST_PAIRS:
                return None
            found, each = kernels.search(*shared, len(counts), floor, k, allowed)
            values, counts = np.append(values, found), np.append(counts, each)
        # A query with no pair would count as left out, so one that meets nothing gets a value that scores 0.
        lone = np.flatnonzero((counts == 0) & (k > 0) & allowed.any())
        asked = np.append(np.arange(len(queries)).repeat(counts), lone)
        return Pairs(asked, np.append(values, np.full(len(lone), allowed.argmax())))

    def _terms_of(self, a: Bundle) -> tuple[Ints, Floats]:
        """The terms of one vector that any row has, and their amounts."""
        places, entries = common_keys(self._vocabulary, a.keys)
        amounts = np.ones(len(entries)) if self._ratio.overlap == "count" else a.amounts[entries]
        return self._terms[places].astype(np.int32), amounts

    def _as_rows(self, vectors: Bundle, entries: Ints, places: Ints) -> kernels.Rows:
        """These `entries` of the vectors, whose keys are at `places` in the vocabulary, in the order of their terms."""
        terms = self._terms[places]
        order = order_of(vectors.keys.owners[entries] * len(self._terms) + terms)
        offsets = entries.searchsorted(vectors.keys.offsets)
        amounts = np.ones(len(order)) if self._ratio.overlap == "count" else vectors.amounts.data[entries[order]]
        left = kernels.sizes_left(self._form, offsets, amounts)
        return kernels.Rows(offsets, terms[order].astype(np.int32), amounts, left, np.array(vectors.sizes))
