"""The search for a largest common induced subgraph, in slices that can be resumed.

Nodes that are not matched yet fall into classes, by their label and by how they attach to the matched ones. Only
nodes of one class can pair up, so each class adds at most its smaller side. Sets of nodes are rows of 64-bit words.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kit import Array, Ints, jit

_LEFT, _RIGHT = 0, 1
_OPEN = -2


class Sides(NamedTuple):
    """For each node of a graph, the `kinds` of edge that it has (0 is none), and the `nodes` at each kind."""

    counts: Ints
    kinds: Ints
    nodes: Array


class State(NamedTuple):
    left: Sides
    right: Sides
    classes: Array
    """By depth and class, the nodes on the left and on the right."""
    sizes: Ints
    frames: Ints
    """By depth: the count of classes, the most that can be matched, and the class, node and partner being tried."""


@jit
def _count(word: np.uint64) -> int:
    count = 0
    while word:  # The compiler knows this loop, and makes it one instruction.
        word &= word - np.uint64(1)
        count += 1
    return count


@jit
def _bit(node: int) -> np.uint64:
    return np.uint64(1) << np.uint64(node & 63)


@jit
def _next(classes: Array, depth: int, chosen: int, side: int, after: int) -> int:
    """The first node of one side of a class that comes after this one, or -1."""
    start = after + 1
    for at in range(start >> 6, classes.shape[3]):
        word = classes[depth, chosen, side, at]
        if at == start >> 6:
            word &= ~(_bit(start) - np.uint64(1))
        if word:
            return 64 * at + _count(~word & (word - np.uint64(1)))
    return -1


@jit
def _sides(links: Ints, words: int) -> Sides:
    size = len(links)
    counts, kinds = np.zeros(size, np.int64), np.zeros((size, size), np.int64)
    nodes = np.zeros((size, size, words), np.uint64)
    for node in range(size):
        for other in range(size):
            if other != node:
                slot = 0
                while slot < counts[node] and kinds[node, slot] != links[node, other]:
                    slot += 1
                counts[node], kinds[node, slot] = max(counts[node], slot + 1), links[node, other]
                nodes[node, slot, other >> 6] |= _bit(other)
    return Sides(counts, kinds, nodes)


@jit
def begin(labels: Ints, links: Ints, other_labels: Ints, other_links: Ints) -> tuple[State, int, int]:
    """A search at its root, with a lower and an upper bound on the first graph's nodes that stay unmatched."""
    size, words = len(labels), len(other_labels) // 64 + 1
    classes = np.zeros((size + 2, size + 1, 2, words), np.uint64)
    sizes, frames = np.zeros((size + 2, size + 1, 2), np.int64), np.zeros((size + 2, 5), np.int64)
    count = bound = 0
    for model in range(size):
        for side, (names, matrix) in enumerate(((labels, links), (other_labels, other_links))):
            for node in range(len(names)):
                if names[node] == labels[model] and matrix[node, node] == links[model, model]:
                    classes[0, count, side, node >> 6] |= _bit(node)
                    sizes[0, count, side] += 1
        if _next(classes, 0, count, _LEFT, -1) == model and sizes[0, count, _RIGHT]:
            bound += sizes[0, count].min()
            count += 1
        else:
            classes[0, count], sizes[0, count] = 0, 0
    frames[0, 0], frames[0, 1], frames[0, 4] = count, bound, _OPEN
    return State(_sides(links, words), _sides(other_links, words), classes, sizes, frames), size - bound, size


@jit
def advance(state: State, depth: int, best: int, limit: int, enough: int, allowance: int) -> tuple[int, int, int]:
    """Carry on from `depth`, as `Search` describes. Gives the new depth, the best loss and the steps taken."""
    (left_counts, left_kinds, left_nodes), (right_counts, right_kinds, right_nodes), classes, sizes, frames = state
    size, words, steps = len(left_counts), classes.shape[3], 0
    while depth >= 0 and best > enough and steps < allowance:
        count, bound, chosen, node, partner = (
            frames[depth, 0],
            frames[depth, 1],
            frames[depth, 2],
            frames[depth, 3],
            frames[depth, 4],
        )
        needed = size - min(limit, best - 1)
        if bound < needed:
            depth -= 1
            continue
        if partner == _OPEN:
            chosen = 0
            for other in range(1, count):
                if max(sizes[depth, other, 0], sizes[depth, other, 1]) < max(
                    sizes[depth, chosen, 0], sizes[depth, chosen, 1]
                ):
                    chosen = other
            node, partner = _next(classes, depth, chosen, _LEFT, -1), -1
            frames[depth, 2], frames[depth, 3] = chosen, node
        partner = frames[depth, 4] = _next(classes, depth, chosen, _RIGHT, partner)

        if partner < 0:  # Every partner has been tried, so the node stays unmatched.
            frames[depth, 1] -= sizes[depth, chosen, _LEFT] <= sizes[depth, chosen, _RIGHT]
            frames[depth, 4] = _OPEN
            classes[depth, chosen, _LEFT, node >> 6] ^= _bit(node)
            sizes[depth, chosen, _LEFT] -= 1
            if not sizes[depth, chosen, _LEFT]:
                frames[depth, 0] = last = count - 1
                for side in range(2):
                    sizes[depth, chosen, side] = sizes[depth, last, side]
                    for at in range(words):
                        classes[depth, chosen, side, at] = classes[depth, last, side, at]
            continue

        below, split = depth + 1, 0
        bound = below
        for mine in range(left_counts[node]):
            steps += right_counts[partner]
            for theirs in range(right_counts[partner]):
                if left_kinds[node, mine] != right_kinds[partner, theirs]:
                    continue
                steps += count * words
                for old in range(count):
                    on_left = on_right = 0
                    for at in range(words):
                        left = classes[depth, old, _LEFT, at] & left_nodes[node, mine, at]
                        right = classes[depth, old, _RIGHT, at] & right_nodes[partner, theirs, at]
                        classes[below, split, _LEFT, at], classes[below, split, _RIGHT, at] = left, right
                        on_left += _count(left)
                        on_right += _count(right)
                    sizes[below, split, _LEFT], sizes[below, split, _RIGHT] = on_left, on_right
                    bound += min(on_left, on_right)
                    split += min(on_left, on_right) > 0
        best = min(best, size - below)
        if bound >= needed:
            frames[below, 0], frames[below, 1], frames[below, 4] = split, bound, _OPEN
            depth = below
    return depth, best, steps
