"""The compiled loops of `InvertedLists`."""

import heapq
from typing import NamedTuple

import numpy as np

from nearkin.kit import SLACK, Array, Floats, Ints, Mask, jit

_MARGIN = 2 * SLACK
_SLOTS = 4096
# Costs are in entries of a list that could be added up in the same time.
_COST_OF_A_MERGE = 20
_COST_OF_A_STEP = 4
_COST_OF_A_PAIR = 100
_COST_OF_A_TURN = 100_000_000


class Form(NamedTuple):
    """A `Ratio`, as numba takes it."""

    products: bool
    over_union: bool
    over_norms: bool


class Rows(NamedTuple):
    """Vectors end to end, each sorted by term. `left` is the size of a vector from an entry on."""

    offsets: Ints
    terms: Ints
    amounts: Floats
    left: Floats
    sizes: Floats


class Lists(NamedTuple):
    """For each term, its entries in `Rows`, by falling share of the holder's size that is left from there on."""

    offsets: Ints
    holders: Ints
    amounts: Floats
    shares: Array
    entries: Ints


@jit
def _shared(form: Form, a: float, b: float) -> float:
    return a * b if form.products else min(a, b)


@jit
def _score(form: Form, overlap: float, a: float, b: float) -> float:
    if form.over_norms:
        return float(overlap / np.sqrt(a * b))
    return overlap / (a + b - overlap if form.over_union else a + b)


@jit
def _overlap_needed(form: Form, floor: float, a: float, b: float) -> float:
    if form.over_norms:
        return float(floor * np.sqrt(a * b))
    return (floor / (1 + floor) if form.over_union else floor) * (a + b)


@jit
def _can_overlap(form: Form, a: float, b: float, needed: float) -> bool:
    """Whether parts of these sizes can overlap by `needed`. For products this is Cauchy-Schwarz."""
    return needed <= 0 or (a * b >= needed * needed if form.products else min(a, b) >= needed)


@jit
def _can_reach(form: Form, a: float, b: float, floor: float) -> bool:
    """Whether vectors of any sizes can reach `floor` with these shares of themselves."""
    if form.products:
        return _can_overlap(form, a, b, _overlap_needed(form, floor, 1.0, 1.0))
    # The best case is an overlap of 1 between sizes of 1 / a and 1 / b. Both sides are multiplied by a * b.
    return a * b >= _overlap_needed(form, floor, a, b)


@jit
def sizes_left(form: Form, offsets: Ints, amounts: Floats) -> Floats:
    left = np.empty(len(amounts))
    for row in range(len(offsets) - 1):
        size = 0.0
        for entry in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            size += _shared(form, amounts[entry], amounts[entry])
            left[entry] = size
    return left


@jit
def accumulate(form: Form, lists: Lists, terms: Ints, amounts: Floats, overlaps: Floats) -> None:
    """Add one vector's overlap with every row to `overlaps`."""
    for entry, term in enumerate(terms):
        start, stop, amount = lists.offsets[term], lists.offsets[term + 1], amounts[entry]
        holders, theirs = lists.holders[start:stop], lists.amounts[start:stop]
        for at in range(stop - start):
            overlaps[np.uint32(holders[at])] += _shared(form, amount, theirs[at])


@jit
def score_some(form: Form, rows: Rows, terms: Ints, amounts: Floats, size: float, positions: Ints) -> Floats:
    """One vector's scores with a few rows. Terms that share a slot pool their amounts, which can only raise those."""
    slots = np.zeros(_SLOTS)
    for mine in range(len(terms)):
        slots[terms[mine] & (_SLOTS - 1)] += amounts[mine]
    offsets, held, theirs = rows.offsets, rows.terms, rows.amounts
    scores, sizes = np.empty(len(positions)), np.empty(len(positions))
    for at in range(len(positions)):  # A loop that only reads overlaps its waits for memory.
        scores[at] = held[offsets[positions[at]]]
        sizes[at] = rows.sizes[positions[at]]
    for at in range(len(positions)):
        row, overlap = positions[at], 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            amount = slots[held[entry] & (_SLOTS - 1)]
            if amount > 0:
                overlap += _shared(form, amount, theirs[entry])
        most = np.sqrt(size * sizes[at]) if form.products else min(size, sizes[at])
        scores[at] = _score(form, min(overlap, most), size, sizes[at])
    return scores


@jit
def _raised(best: list[float], score: float) -> float:
    """Enter a score in the heap of the k best, and return the floor that they set."""
    heapq.heappushpop(best, score)
    return best[0] - _MARGIN


@jit
def _probe(
    form: Form,
    rows: Rows,
    lists: Lists,
    queries: Rows,
    query: int,
    floor: float,
    k: int,
    allowed: Mask,
    met: Ints,
    found: Ints,
    scores: Floats,
) -> tuple[int, float, int]:
    """Find rows through the heads of the lists. Returns their count, the floor that was reached, and the cost.

    The count is -1 where filtering goes so badly that adding up the whole lists is quicker.
    """
    first, last, size = queries.offsets[query], queries.offsets[query + 1], queries.sizes[query]
    budget = len(rows.sizes)
    for term in queries.terms[first:last]:
        budget += lists.offsets[term + 1] - lists.offsets[term]
    best, count, cost = [0.0] * k, 0, 0
    for entry in range(first, last):
        term, left = queries.terms[entry], queries.left[entry]
        share = left / size
        for at in range(lists.offsets[term], lists.offsets[term + 1]):
            if not _can_reach(form, share, lists.shares[at], floor):
                break
            row = lists.holders[at]
            needed = _overlap_needed(form, floor, size, rows.sizes[row])
            if not _can_overlap(form, left, lists.shares[at] * rows.sizes[row], needed):
                continue
            if met[row] == query + 1 or not allowed[row]:
                continue
            met[row] = query + 1
            overlap, mine, theirs, end = 0.0, entry, lists.entries[at], rows.offsets[row + 1]
            while (
                mine < last
                and theirs < end
                and _can_overlap(form, queries.left[mine], rows.left[theirs], needed - overlap)
            ):
                a, b = queries.terms[mine], rows.terms[theirs]
                if a == b:
                    overlap += _shared(form, queries.amounts[mine], rows.amounts[theirs])
                mine += a <= b
                theirs += b <= a
            cost += _COST_OF_A_MERGE + _COST_OF_A_STEP * (mine - entry + theirs - lists.entries[at])
            if cost > budget:
                return -1, floor, 2 * cost
            if overlap >= needed:
                found[count], scores[count] = row, _score(form, overlap, size, rows.sizes[row])
                if k:
                    floor = max(floor, _raised(best, scores[count]))
                count += 1
    return count, floor, cost


@jit
def _sweep(
    form: Form,
    sizes: Floats,
    size: float,
    floor: float,
    k: int,
    allowed: Mask,
    overlaps: Floats,
    found: Ints,
    scores: Floats,
) -> tuple[int, float]:
    """`_probe` for a query whose `overlaps` with all rows are known. It leaves them at zero."""
    best, count = [0.0] * k, 0
    for row in range(len(sizes)):
        overlap, overlaps[row] = overlaps[row], 0.0
        if overlap >= _overlap_needed(form, floor, size, sizes[row]) and overlap > 0 and allowed[row]:
            found[count], scores[count] = row, _score(form, overlap, size, sizes[row])
            if k:
                floor = max(floor, _raised(best, scores[count]))
            count += 1
    return count, floor


@jit
def search(
    form: Form, rows: Rows, lists: Lists, queries: Rows, start: int, threshold: float, k: int, allowed: Mask
) -> tuple[Ints, Ints]:
    """The rows that reach `threshold` and, unless `k` is 0, the k-th score; and how many each query has.

    It takes the queries from `start` on, but only for a fraction of a second, so that it can be interrupted.
    """
    total, spent, floor = len(rows.sizes), 0, threshold - _MARGIN
    met, overlaps = np.zeros(total, np.int32), np.zeros(total)
    found, scores = np.empty(total, np.int32), np.empty(total)
    kept, counts = [np.int32(0)][:0], [0][:0]  # Empty lists, whose types numba can see.
    for query in range(start, len(queries.sizes)):
        count, reached, cost = _probe(form, rows, lists, queries, query, floor, k, allowed, met, found, scores)
        if count < 0:
            first, last, size = queries.offsets[query], queries.offsets[query + 1], queries.sizes[query]
            accumulate(form, lists, queries.terms[first:last], queries.amounts[first:last], overlaps)
            count, reached = _sweep(form, rows.sizes, size, reached, k, allowed, overlaps, found, scores)
        counts.append(0)
        for at in range(count):
            if scores[at] >= reached:
                kept.append(found[at])
                counts[-1] += 1
        spent += cost + _COST_OF_A_PAIR * count
        if spent > _COST_OF_A_TURN:
            break
    return np.array(kept, np.int32), np.array(counts)
