"""The search for the cheapest edits between two graphs, in slices that can be resumed.

The smaller graph is padded with blank nodes, so that a way to edit is a pairing of all nodes. Under unit costs
that loses nothing. A partial pairing is bounded by an assignment problem in which each free node brings half of
its edges to other free nodes, so costs here are doubled. That problem's solution is also a pairing to try, and
its dual prices rule out many partners unseen.

The kernels use plain loops, which compile several times faster than operations on whole arrays.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kit import Ints, jit

_NEVER = 1 << 30
_OPEN = -1
_FREE = -1


class State(NamedTuple):
    real: int
    """How many nodes of the first graph are not padding."""
    links: Ints
    other_links: Ints
    certain: Ints
    """For each node and partner, the edits of their labels, loops and edges to the nodes that are paired."""
    partners: Ints
    """For each of the two graphs, its nodes' partners."""
    banned: Ints
    """For each node and partner, the depth at which they were ruled out."""
    options: Ints
    """By depth: the partners to try, best first, and then the bound of each."""
    frames: Ints
    """By depth: the edits so far, the node being paired, and how many of its options are tried, of how many."""


@jit
def _assign(costs: Ints) -> tuple[Ints, int, int]:
    """The Hungarian method: each row's column, the total and the steps. It leaves the reduced costs in `costs`."""
    size, steps = len(costs), 0
    work = np.empty((7, size), np.int64)
    row_prices, column_prices, rows, columns = work[0], work[1], work[2], work[3]
    reach, via, settled = work[4], work[5], work[6]
    for at in range(size):
        row_prices[at] = column_prices[at] = 0
        rows[at] = columns[at] = _FREE
    for start in range(size):
        for other in range(size):
            reach[other], settled[other] = _NEVER * _NEVER, 0
        row, distance, column = start, 0, 0
        while row != _FREE:
            steps += size
            nearest = 4 * _NEVER * _NEVER
            for other in range(size):
                if not settled[other]:
                    through = distance + costs[row, other] - row_prices[row] - column_prices[other]
                    if through < reach[other]:
                        reach[other], via[other] = through, row
                    rank = 2 * reach[other] + (rows[other] != _FREE)  # Among equals, a free column ends the path.
                    if rank < nearest:
                        nearest, column = rank, other
            row, distance, settled[column] = rows[column], reach[column], 1
        row_prices[start] += distance
        for other in range(size):
            if settled[other] and rows[other] != _FREE:
                row_prices[rows[other]] += distance - reach[other]
                column_prices[other] -= distance - reach[other]
        while column != _FREE:
            row = rows[column] = via[column]
            columns[row], column = column, columns[row]
    total = 0
    for row in range(size):
        total += costs[row, columns[row]]
        for column in range(size):
            costs[row, column] -= row_prices[row] + column_prices[column]
    return columns, total, steps


@jit
def _inner_edges(links: Ints, free: Ints) -> tuple[Ints, Ints]:
    """For each free node, the sorted kinds of its edges to the others, and their count."""
    kinds, counts = np.empty((len(free), len(free)), np.int64), np.empty(len(free), np.int64)
    for at, node in enumerate(free):
        counts[at] = 0
        for other in free:
            if links[node, other] and node != other:
                slot = counts[at]
                while slot and kinds[at, slot - 1] > links[node, other]:
                    kinds[at, slot] = kinds[at, slot - 1]
                    slot -= 1
                kinds[at, slot] = links[node, other]
                counts[at] += 1
    return kinds, counts


@jit
def _free(partners: Ints) -> Ints:
    free, count = np.empty(len(partners), np.int64), 0
    for node, partner in enumerate(partners):
        free[count] = node
        count += partner == _FREE
    return free[:count]


@jit
def _relaxed_costs(state: State, depth: int, nodes: Ints, others: Ints) -> tuple[Ints, int]:
    certain, banned = state.certain, state.banned
    kinds, counts = _inner_edges(state.links, nodes)
    other_kinds, other_counts = _inner_edges(state.other_links, others)
    costs, steps = np.empty((len(nodes), len(nodes)), np.int64), 0
    for row, node in enumerate(nodes):
        for column, other in enumerate(others):
            if banned[node, other] < depth:
                costs[row, column] = _NEVER
                continue
            banned[node, other] = _NEVER  # A ban from this depth or below belonged to another branch.
            i = j = shared = 0
            while i < counts[row] and j < other_counts[column]:
                mine, theirs = kinds[row, i], other_kinds[column, j]
                i, j, shared = i + (mine <= theirs), j + (theirs <= mine), shared + (mine == theirs)
            steps += i + j
            costs[row, column] = 2 * certain[node, other] + max(counts[row], other_counts[column]) - shared
    return costs, steps


@jit
def _open(state: State, depth: int, best: int, limit: int) -> tuple[int, int, int]:
    """Bound the pairing so far, and list the options of its most constrained node. Gives bound, best and steps."""
    real, links, other_links, certain, partners, banned, options, frames = state
    nodes, others = _free(partners[0]), _free(partners[1])
    costs, merging = _relaxed_costs(state, depth, nodes, others)
    columns, total, assigning = _assign(costs)
    total += 2 * frames[depth, 0]

    edits = frames[depth, 0]
    for row, node in enumerate(nodes):
        partner = others[columns[row]]
        edits += certain[node, partner]
        for earlier in range(row):
            edits += links[node, nodes[earlier]] != other_links[partner, others[columns[earlier]]]
    best = min(best, edits)

    spare = 2 * min(limit, best - 1) - total
    chosen, least = 0, _NEVER
    for row, node in enumerate(nodes):
        viable = degree = 0
        for column, other in enumerate(others):
            if costs[row, column] > spare:
                banned[node, other] = min(banned[node, other], depth)
            else:
                viable += 1
            degree += links[node, nodes[column]] != 0
        # Few options make few branches, and many free edges make the next bounds rise.
        rank = 64 * viable // (1 + degree)
        if node < real and rank < least:
            chosen, least = row, rank
    count = 0
    if spare >= 0:
        frames[depth, 1] = nodes[chosen]
        for column, other in enumerate(others):
            if costs[chosen, column] <= spare:
                bound, slot = (total + costs[chosen, column] + 1) // 2, count
                while slot and (options[depth, 1, slot - 1] > bound or column == columns[chosen]):
                    options[depth, 0, slot] = options[depth, 0, slot - 1]
                    options[depth, 1, slot] = options[depth, 1, slot - 1]
                    slot -= 1
                options[depth, 0, slot], options[depth, 1, slot] = other, bound
                count += 1
    frames[depth, 2], frames[depth, 3] = 0, count
    return (total + 1) // 2, best, merging + assigning + 2 * links.size


@jit
def _pair(state: State, node: int, partner: int, sign: np.int64) -> None:
    """Pair two nodes, or with a `sign` of -1, part them."""
    links, other_links, certain = state.links, state.other_links, state.certain
    state.partners[0, node], state.partners[1, partner] = (partner, node) if sign > 0 else (_FREE, _FREE)
    for row in range(len(links)):
        kind = links[node, row]
        for column in range(len(links)):
            certain[row, column] += sign * (kind != other_links[partner, column])


def begin(labels: Ints, links: Ints, other_labels: Ints, other_links: Ints) -> tuple[State, int, int]:
    """A search at its root, with a lower and an upper bound on the edits. The first graph has no more nodes."""
    real, size = len(labels), len(other_labels)
    padded, certain = np.zeros((size, size), np.int64), np.ones((size, size), np.int64)
    padded[:real, :real] = links
    certain[:real] = labels[:, None] != other_labels
    certain += padded.diagonal()[:, None] != other_links.diagonal()
    partners, banned = np.full((2, size), _FREE), np.full((size, size), _NEVER)
    options, frames = np.empty((size + 1, 2, size), np.int64), np.zeros((size + 1, 4), np.int64)
    state = State(real, padded, other_links, certain, partners, banned, options, frames)
    bound, best, _ = _open(state, 0, _NEVER, _NEVER)
    frames[0, 2] = _OPEN
    return state, bound, best


@jit
def advance(state: State, depth: int, best: int, limit: int, enough: int, allowance: int) -> tuple[int, int, int]:
    """Carry on from `depth`, as `Search` describes. Gives the new depth, the fewest edits and the steps taken."""
    certain, partners, options, frames, steps = state.certain, state.partners, state.options, state.frames, 0
    while depth >= 0 and best > enough and steps < allowance:
        edits, node, tried, count = frames[depth]
        if tried == _OPEN:
            _, best, taken = _open(state, depth, best, limit)
            steps += taken
        elif tried < count and options[depth, 1, tried] <= min(limit, best - 1):
            partner = options[depth, 0, tried]
            frames[depth, 2] += 1
            depth += 1
            frames[depth, 0], frames[depth, 2] = edits + certain[node, partner], _OPEN
            _pair(state, node, partner, np.int64(1))
        else:
            depth -= 1
            if depth >= 0:
                _pair(state, frames[depth, 1], partners[0, frames[depth, 1]], np.int64(-1))
    return depth, best, steps
