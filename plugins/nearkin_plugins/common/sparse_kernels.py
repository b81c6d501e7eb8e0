"""The compiled loops of `InvertedLists`."""

import heapq
from typing import Any, NamedTuple

import numpy as np

from nearkin.kit import SLACK, Array, Floats, Ints, Mask, jit

_MARGIN = 2 * SLACK
_SLOTS, BLOCK = 4096, 64
_QUERIES_TO_A_RETRY = 32
# Costs are in entries of a list that could be added up in the same time.
_COST_OF_A_LOOK = 3
_COST_OF_A_MERGE = 30
_COST_OF_A_STEP = 4
_ROWS_SWEPT_PER_ENTRY = 5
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
    amounts: Array
    shares: Array
    entries: Ints
    spans: Array
    """For each row, its norm where that is what counts, or else its size. Zeros fill up the last `BLOCK`."""


@jit
def _shared(form: Form, a: Any, b: Any) -> Any:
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
def accumulate(form: Form, lists: Lists, terms: Ints, amounts: Floats, overlaps: Array) -> float:
    """Add one vector's overlap with every row to `overlaps`, in float32. Gives their relative error."""
    holders, theirs = lists.holders, lists.amounts
    for entry, term in enumerate(terms):
        amount = np.float32(amounts[entry])
        for at in range(np.uint64(lists.offsets[term]), np.uint64(lists.offsets[term + 1])):
            overlaps[np.uint32(holders[at])] += _shared(form, amount, theirs[at])
    return (len(terms) + 8) * 2.0**-23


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
    budget: float,
    allowed: Mask,
    met: Ints,
    found: Ints,
    scores: Floats,
) -> tuple[int, float, int]:
    """Find rows through the heads of the lists. Returns their count, the floor that was reached, and the cost.

    The count is -1 if that would take more than the `budget`.
    """
    first, last, size = queries.offsets[query], queries.offsets[query + 1], queries.sizes[query]
    best, count, cost = [0.0] * k, 0, 0
    for entry in range(first, last):
        term, left = queries.terms[entry], queries.left[entry]
        share = left / size
        for at in range(lists.offsets[term], lists.offsets[term + 1]):
            if not _can_reach(form, share, lists.shares[at], floor):
                break
            cost += _COST_OF_A_LOOK
            if cost > budget:
                return -1, floor, cost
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
            if overlap >= needed:
                found[count], scores[count] = row, _score(form, overlap, size, rows.sizes[row])
                if k:
                    floor = max(floor, _raised(best, scores[count]))
                count += 1
    return count, floor, cost


@jit
def _sweep(
    form: Form, spans: Array, overlaps: Array, size: float, floor: float, met: Ints, start: int
) -> tuple[int, Any]:
    """List in `met` some rows from `start` on whose overlaps may reach the floor, and zero the others.

    The overlap that a row needs is linear in its span, so a few instructions rule out a whole block. Gives the
    number of rows, and where to go on.
    """
    base = np.float32(min(_overlap_needed(form, max(floor, 0.0), size, 0.0), 1e38))
    slope = np.float32(min(_overlap_needed(form, max(floor, 0.0), size if form.over_norms else 0.0, 1.0), 1e38))
    count, block = 0, np.uint64(start)
    while block < len(overlaps) and count < BLOCK // 4:
        # A loop of a known length would be unrolled, and then not vectorised.
        hopeful, length = False, np.uint64(min(BLOCK, len(overlaps) - np.intp(block)))  # type: ignore[arg-type]
        for at in range(length):
            hopeful |= overlaps[block + at] > base + slope * spans[block + at]
        if hopeful:
            for row in range(block, block + np.uint64(BLOCK)):
                passes = overlaps[row] > base + slope * spans[row]
                met[count], overlaps[row] = row, overlaps[row] * np.float32(passes)
                count += passes
        else:
            for at in range(length):
                overlaps[block + at] = 0
        block += np.uint64(BLOCK)
    return count, np.intp(block)


@jit
def _add_up(
    form: Form,
    rows: Rows,
    lists: Lists,
    queries: Rows,
    query: int,
    floor: float,
    k: int,
    sweeps: bool,
    allowed: Mask,
    overlaps: Array,
    found: Ints,
    scores: Floats,
) -> tuple[int, float]:
    """`_probe` by adding up whole lists. To zero `overlaps`, it `sweeps` the rows or reads the lists again."""
    first, last, size, sizes = queries.offsets[query], queries.offsets[query + 1], queries.sizes[query], rows.sizes
    error = accumulate(form, lists, queries.terms[first:last], queries.amounts[first:last], overlaps)
    best, count, swept, buffer = [0.0] * k, 0, 0, np.empty(2 * BLOCK, np.int32)
    while swept < len(overlaps) if sweeps else first < last:
        if sweeps:
            passing, swept = _sweep(form, lists.spans, overlaps, size, floor * (1 - 4 * error), buffer, swept)
            met: Ints = buffer[:passing]
        else:
            met = lists.holders[lists.offsets[queries.terms[first]] : lists.offsets[queries.terms[first] + 1]]
            first += 1
        for row in met:
            overlap, overlaps[row] = np.float64(overlaps[row]), 0
            if overlap > 0 and overlap * (1 + error) >= _overlap_needed(form, floor, size, sizes[row]) and allowed[row]:
                found[count], scores[count] = row, _score(form, overlap * (1 + error), size, sizes[row])
                count += 1
                if k:
                    floor = max(floor, _raised(best, _score(form, overlap * (1 - error), size, sizes[row])))
    return count, floor


@jit
def search(
    form: Form, rows: Rows, lists: Lists, queries: Rows, coarse: bool, start: int, least: float, k: int, allowed: Mask
) -> tuple[Ints, Ints]:
    """The rows that reach the `least` score and, unless `k` is 0, the k-th; and how many each query has.

    It takes the queries from `start` on, but only for a fraction of a second, so that it can be interrupted. Whole
    lists are added up only if the amounts are `coarse`, so that float32 can hold them.
    """
    total, spent, floor, patience = len(rows.sizes), 0, least - _MARGIN, 0.5
    met, overlaps = np.zeros(total, np.int32), np.zeros(len(lists.spans), np.float32)
    found, scores = np.empty(total, np.int32), np.empty(total)
    kept, counts = [np.int32(0)][:0], [0][:0]  # Empty lists, whose types numba can see.
    for query in range(start, len(queries.sizes)):
        entries = 0
        for term in queries.terms[queries.offsets[query] : queries.offsets[query + 1]]:
            entries += lists.offsets[term + 1] - lists.offsets[term]
        # Filtering gets a share of what adding up the whole lists costs, and less for as long as it fails.
        reading, sweeping = _COST_OF_A_STEP * entries, total // _ROWS_SWEPT_PER_ENTRY
        whole = entries + min(reading, sweeping)
        budget = whole * (patience if query % _QUERIES_TO_A_RETRY else 0.5) if coarse else np.inf
        count, reached, cost = _probe(form, rows, lists, queries, query, floor, k, budget, allowed, met, found, scores)
        patience = 0.75 * patience + (0.01 if count < 0 else 0.25)
        if count < 0:
            cost, sweeps = cost + whole, sweeping < reading
            count, reached = _add_up(
                form, rows, lists, queries, query, reached, k, sweeps, allowed, overlaps, found, scores
            )
        counts.append(0)
        for at in range(count):
            if scores[at] >= reached:
                kept.append(found[at])
                counts[-1] += 1
        spent += cost + _COST_OF_A_PAIR * count
        if spent > _COST_OF_A_TURN:
            break
    return np.array(kept, np.int32), np.array(counts)
