"""The compiled loops that read `InvertedLists`. Unsigned positions spare numba its test for negative ones."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.kit import SLACK, Array, Floats, Ints, Mask, inlined, jit, lanes, lowest_bit, offer
from nearkin_plugins.common.sparse_lists import BLOCK, DENSE, STEPS, Form, Lists, Rows

_MARGIN = 2 * SLACK
_QUERIES_TO_A_RETRY = 32
# Costs are in entries of a list that could be added up in the same time.
_COST_OF_A_LOOK, _COST_OF_A_ROW, _COST_OF_A_TERM, _COST_OF_READING_AGAIN = 3, 30, 2, 3
_ROWS_SWEPT_PER_ENTRY = 5
_COST_OF_A_TURN = 100_000_000
_load = lanes.loader(BLOCK)


class Scratch(NamedTuple):
    """One thread's working space. The first three are all zeros between queries."""

    asked: Floats
    """The query's amount of each term."""
    overlaps: Array
    met: Mask
    seen: Ints
    terms: Ints
    """The query's, rarest first."""
    left: Floats
    """The size of the query from each of those on."""
    askers: Ints
    found: Ints
    scores: Floats


@inlined
def _shared(form: Form, a: Any, b: Any) -> Any:
    return a * b if form.products else min(a, b)


@inlined
def _score(form: Form, overlap: float, a: float, b: float) -> Any:
    return overlap / (np.sqrt(a * b) if form.over_norms else a + b - overlap if form.over_union else a + b)


@inlined
def _need(form: Form, floor: float, size: float) -> tuple[float, float]:
    """To reach the floor, a row has to overlap with this size by a base plus a slope times its own span."""
    floor = max(floor, 0.0)
    slope = floor / (1 + floor) if form.over_union else floor
    return (0.0, slope * np.sqrt(size)) if form.over_norms else (slope * size, slope)


@inlined
def _overlap(form: Form, rows: Rows, asked: Floats, row: Any) -> float:
    """Adding in the order of the keys gives the very sum that `Ratio.overlaps` does."""
    overlap = 0.0
    for at in range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])):
        ours = asked[rows.terms[at]]
        overlap += ours if form.counts else ours * rows.amounts[at] if form.products else min(ours, rows.amounts[at])
    return overlap


@jit
def score_all(
    form: Form, lists: Lists, amounts: Floats, sizes: Floats, queries: Rows, table: Array, whole: bool
) -> None:
    """Fill a table of zeros, by the columns too if those hold the amounts `whole`.

    Overlaps are negative, which tells them from the scores that replace them.
    """
    for query in range(len(table)):
        line, size, entries = table[query], queries.sizes[query], 0
        for entry in range(queries.offsets[query], queries.offsets[query + 1]):
            term, ours = queries.terms[entry], 1.0 if form.counts else queries.amounts[entry]
            entries += lists.offsets[term + 1] - lists.offsets[term]
            column = len(lists.offsets) - 2 - term
            if whole and column < len(lists.columns):
                for row in range(len(line)):
                    line[row] -= _shared(form, ours, np.float64(lists.columns[column, row]))
                continue
            for at in range(np.uint64(lists.offsets[term]), np.uint64(lists.offsets[term + 1])):
                line[lists.holders[at]] -= ours if form.counts else _shared(form, ours, amounts[at])
        if entries * _COST_OF_READING_AGAIN > len(line):
            for row in range(len(line)):
                line[row] = min(_score(form, abs(line[row]), size, sizes[row]), 1.0)
            continue
        for entry in range(queries.offsets[query], queries.offsets[query + 1]):
            term = queries.terms[entry]
            for at in range(np.uint64(lists.offsets[term]), np.uint64(lists.offsets[term + 1])):
                holder = lists.holders[at]
                if line[holder] < 0:
                    line[holder] = min(_score(form, -line[holder], size, sizes[holder]), 1.0)


@jit
def score_some(form: Form, rows: Rows, asked: Floats, size: float, positions: Ints, scores: Floats) -> None:
    for at in range(len(positions)):  # A loop that only reads overlaps its waits for memory.
        scores[at] = rows.terms[rows.offsets[positions[at]]] + rows.sizes[positions[at]]
    for at in range(len(positions)):
        scores[at] = _score(form, _overlap(form, rows, asked, positions[at]), size, rows.sizes[positions[at]])


@inlined
def _take_up(form: Form, queries: Rows, query: int, scratch: Scratch) -> int:
    """Spread a query out in the scratch space, with its terms in order by Shell's sort. Gives their number."""
    asked, terms, length, gap, left = scratch.asked, scratch.terms, 0, 1, 0.0
    for entry in range(queries.offsets[query], queries.offsets[query + 1]):
        term = queries.terms[entry]
        if term:
            asked[term], terms[length] = 1.0 if form.counts else queries.amounts[entry], term
            length += 1
    while gap < length // 9:
        gap = 3 * gap + 1
    while gap:
        for last in range(gap, length):
            term, at = terms[last], last
            while at >= gap and terms[at - gap] > term:
                terms[at], at = terms[at - gap], at - gap
            terms[at] = term
        gap //= 3
    for at in range(length - 1, -1, -1):
        left += _shared(form, asked[terms[at]], asked[terms[at]])
        scratch.left[at] = left
    return length


@inlined
def _probe(
    form: Form, rows: Rows, lists: Lists, scratch: Scratch, search: tuple[int, float, Mask, Floats], count: int,
    floor: float, budget: float,
) -> tuple[int, float, int]:  # fmt: skip
    """Find rows through the heads of the lists. Gives their new count, the floor that was reached, and the cost."""
    (length, size, allowed, best), seen, cost = search, 0, 0
    base, slope = _need(form, floor, size)
    for place in range(length):
        term, left = scratch.terms[place], scratch.left[place]
        ours = left / size
        for at in range(np.uint64(lists.offsets[term]), np.uint64(lists.offsets[term + 1])):
            theirs = 1 - lists.steps[at] / STEPS
            # The most that vectors of any sizes score with these shares of themselves left.
            if form.products:
                hopeless = ours * theirs < slope * slope * (1 / size if form.over_norms else 4)
            else:
                hopeless = ours * theirs < slope * (ours + theirs)
            if hopeless or cost > budget:
                break
            row, cost = lists.holders[at], cost + _COST_OF_A_LOOK
            if scratch.met[row] or not allowed[row]:
                continue
            other = rows.sizes[row]
            if not form.over_norms:
                most = np.sqrt(left * theirs * other) if form.products else min(left, theirs * other)
                if most < base + slope * other:
                    continue
            scratch.met[row], scratch.seen[seen], seen = True, row, seen + 1
            cost += _COST_OF_A_ROW + _COST_OF_A_TERM * (rows.offsets[row + 1] - rows.offsets[row])
            score = _score(form, _overlap(form, rows, scratch.asked, row), size, other)
            if score >= floor:
                scratch.found[count], scratch.scores[count], count = row, score, count + 1
                if best.shape[1]:
                    floor = max(floor, offer(best, 0, score) - _MARGIN)
                    base, slope = _need(form, floor, size)
    for place in range(seen):
        scratch.met[scratch.seen[place]] = False
    return count, floor, cost


@inlined
def _sweep(spans: Array, overlaps: Array, base: Any, slope: Any, seen: Ints, start: int) -> tuple[int, Any]:
    """List in `seen` some rows from `start` on whose overlaps may do, and zero the others.

    A few instructions rule out a whole block. Gives the number of rows, and where to go on.
    """
    count, block = 0, start
    while block < len(overlaps) and count < BLOCK // 8:
        some = _load(overlaps, (block,))
        passing = some > _load(spans, (block,)) * slope + base
        lanes.store(overlaps, (block,), lanes.where(passing, some, 0))
        bits = np.uint64(lanes.as_bits(passing))
        while bits:
            seen[count], count = block + lowest_bit(bits), count + 1
            bits &= bits - np.uint64(1)
        block += BLOCK
    return count, block


@inlined
def _add_up(
    form: Form, sizes: Floats, lists: Lists, scratch: Scratch, search: tuple[int, float, Mask, Floats], count: int,
    floor: float, sweeps: bool,
) -> tuple[int, float]:  # fmt: skip
    """`_probe` by adding up whole lists in float32, which gives bounds. It `sweeps` the rows or rereads the lists."""
    (length, size, allowed, best), overlaps, holders = search, scratch.overlaps, lists.holders
    for place in range(length):
        term = scratch.terms[place]
        ours, column = np.float32(scratch.asked[term]), len(lists.offsets) - 2 - term
        if column < len(lists.columns):
            for block in range(0, len(overlaps), BLOCK):
                theirs = _load(lists.columns, (column, block))
                shared = theirs * ours if form.products else lanes.lesser(theirs, ours)
                lanes.store(overlaps, (block,), _load(overlaps, (block,)) + shared)
            continue
        for at in range(np.uint64(lists.offsets[term]), np.uint64(lists.offsets[term + 1])):
            overlaps[holders[at]] += ours if form.counts else _shared(form, ours, lists.amounts[at])
    error, done = (length + 8) * 2.0**-23, 0 * length  # A plain 0 would have `_sweep` compiled for it too.
    while done < (len(overlaps) if sweeps else length):
        need = _need(form, floor * (1 - 4 * error), size)
        base, slope = np.float32(min(need[0], 1e38)), np.float32(min(need[1], 1e38))
        if sweeps:
            (stop, done), start, met = _sweep(lists.spans, overlaps, base, slope, scratch.seen, done), 0, scratch.seen
        else:
            term = scratch.terms[done]
            start, stop, done, met = lists.offsets[term], lists.offsets[term + 1], done + 1, holders
        for at in range(np.uint64(start), np.uint64(stop)):
            row = met[at]
            overlap, overlaps[row] = overlaps[row], 0
            if overlap > base + slope * lists.spans[row] and allowed[row]:
                # An error in the overlap counts at most twice in the score.
                score = _score(form, np.float64(overlap), size, sizes[row])
                scratch.found[count], scratch.scores[count] = row, score * (1 + 2 * error)
                count += score * (1 + 2 * error) >= floor
                if best.shape[1]:
                    floor = max(floor, offer(best, 0, score * (1 - 2 * error)) - _MARGIN)
    return count, floor


@jit
def search(
    form: Form, rows: Rows, lists: Lists, queries: Rows, scratch: Scratch, start: int, least: float, best: Floats,
    allowed: Mask, coarse: bool,
) -> tuple[int, int]:  # fmt: skip
    """List the rows that reach the `least` score and, if `best` is k wide, the k-th. Gives where it stopped.

    It takes the queries from `start` on, for a fraction of a second or until the scratch space is full, and also gives
    the number of pairs. Whole lists are added up only if the amounts are `coarse`, so that float32 can hold them.
    """
    total, query, written, spent, patience = len(rows.sizes), start, 0 * start, 0, 0.5
    while query < len(queries.sizes) and written + total < len(scratch.found) and spent < _COST_OF_A_TURN:
        length, size, entries = _take_up(form, queries, query, scratch), queries.sizes[query], 0
        for place in range(length):
            entries += min(
                lists.offsets[scratch.terms[place] + 1] - lists.offsets[scratch.terms[place]], total // DENSE
            )
        # Filtering gets a share of what adding up the whole lists costs, and less for as long as it fails.
        reading, sweeping = _COST_OF_READING_AGAIN * entries, total // _ROWS_SWEPT_PER_ENTRY
        whole, asking = entries + min(reading, sweeping), (length, size, allowed, best)
        budget = whole * (patience if query % _QUERIES_TO_A_RETRY else 0.5) if coarse else np.inf
        for place in range(best.shape[1]):
            best[0, place] = 0.0
        count, floor, cost = _probe(form, rows, lists, scratch, asking, written, least - _MARGIN, budget)
        patience = 0.75 * patience + (0.01 if cost > budget else 0.25)
        if cost > budget:
            for place in range(best.shape[1]):
                best[0, place] = 0.0
            count, floor = _add_up(form, rows.sizes, lists, scratch, asking, written, floor, sweeping < reading)
        first = written
        for at in range(first, count):
            row, score = np.uint32(scratch.found[at]), scratch.scores[at]
            if score >= floor:
                if cost > budget:
                    score = _score(form, _overlap(form, rows, scratch.asked, row), size, rows.sizes[row])
                scratch.askers[written], scratch.found[written], scratch.scores[written] = query, row, score
                written += 1
        # A query with no pair would count as left out, so one that meets nothing gets a row that scores 0.
        for other in range(total if best.shape[1] and written == first else 0):
            if allowed[other]:
                scratch.askers[written], scratch.found[written], scratch.scores[written] = query, other, 0.0
                written += 1
                break
        for place in range(length):
            scratch.asked[scratch.terms[place]] = 0.0
        query, spent = query + 1, spent + cost + whole * (cost > budget)
    return query, written
