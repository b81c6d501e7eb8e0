"""The search for a largest common induced subgraph, in slices that can be resumed.

Nodes that are not matched yet fall into classes, by their label and by how they attach to the matched ones. Only
nodes of one class can pair up, so each class adds at most its smaller side. Sets of nodes are rows of 64-bit words.

Twins, such as the leaves of a star, can swap places without changing their graph, so only one order of them is tried.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kit import Array, Ints, count_bits, jit, lowest_bit

_LEFT, _RIGHT = 0, 1
_OPEN = -2
_PAST_EVERY_NODE = 1 << 20
_STEPS_PER_CLASS = 6


class Sides(NamedTuple):
    """For each node of a graph, the `kinds` of edge that it has (0 is none), and the `nodes` at each kind."""

    counts: Ints
    kinds: Ints
    nodes: Array
    twins: Ints
    """Each node's nearest earlier twin, or -1."""


class State(NamedTuple):
    left: Sides
    right: Sides
    classes: Array
    """By depth and class, the nodes on the left and on the right."""
    sizes: Ints
    partners: Ints
    frames: Ints
    """By depth: the count of classes, the most that can be matched, and the class, node and partner being tried."""


@jit
def _bit(node: int) -> np.uint64:
    return np.uint64(1) << np.uint64(node & 63)


@jit
def _next(nodes: Array, after: int) -> int:
    """The first node of a set that comes after this one, or -1."""
    start = after + 1
    for at in range(start >> 6, len(nodes)):
        word = nodes[at]
        if at == start >> 6:
            word &= ~(_bit(start) - np.uint64(1))
        if word:
            return 64 * at + int(lowest_bit(word))
    return -1


@jit
def _earlier_twin(labels: Ints, links: Ints, node: int) -> int:
    for twin in range(node - 1, -1, -1):
        if labels[twin] == labels[node] and links[twin, twin] == links[node, node]:
            for other in range(len(links)):
                if links[twin, other] != links[node, other] and other != twin and other != node:
                    break
            else:
                return twin
    return -1


@jit
def _describe(labels: Ints, links: Ints, sides: Sides) -> None:
    counts, kinds, nodes, twins = sides
    for node in range(len(links)):
        twins[node] = _earlier_twin(labels, links, node)
        for other in range(len(links)):
            if other != node:
                slot = 0
                while slot < counts[node] and kinds[node, slot] != links[node, other]:
                    slot += 1
                counts[node], kinds[node, slot] = max(counts[node], slot + 1), links[node, other]
                nodes[node, slot, other >> 6] |= _bit(other)


def _sides(labels: Ints, links: Ints, words: int) -> Sides:
    size = len(links)
    nodes = np.zeros((size, size, words), np.uint64)
    sides = Sides(np.zeros(size, np.int64), np.zeros_like(links), nodes, np.zeros(size, np.int64))
    _describe(labels, links, sides)
    return sides


def begin(labels: Ints, links: Ints, other_labels: Ints, other_links: Ints) -> tuple[State, int, int]:
    """A search at its root, with a lower and an upper bound on the first graph's nodes that stay unmatched."""
    size, words = len(labels), len(other_labels) // 64 + 1
    members: dict[tuple[int, int], list[int]] = {}
    for side, (names, loops) in enumerate([(labels, links.diagonal()), (other_labels, other_links.diagonal())]):
        for node, kind in enumerate(zip(names.tolist(), loops.tolist(), strict=True)):
            members.setdefault(kind, [0, 0])[side] |= 1 << node
    roots = [both for both in members.values() if all(both)]

    classes = np.zeros((size + 2, size + 1, 2, words), np.uint64)
    sizes, frames = np.zeros((size + 2, size + 1, 2), np.int64), np.zeros((size + 2, 5), np.int64)
    for at, both in enumerate(roots):
        classes[0, at] = [np.frombuffer(nodes.to_bytes(8 * words, "little"), "<u8") for nodes in both]
        sizes[0, at] = [nodes.bit_count() for nodes in both]
    bound = int(sizes[0].min(axis=1).sum())
    frames[0] = len(roots), bound, 0, 0, _OPEN
    left, right = _sides(labels, links, words), _sides(other_labels, other_links, words)
    return State(left, right, classes, sizes, np.zeros(size, np.int64), frames), size - bound, size


@jit
def advance(state: State, depth: int, best: int, limit: int, enough: int, allowance: int) -> tuple[int, int, int]:
    """Carry on from `depth`, as `Search` describes. Gives the new depth, the best loss and the steps taken."""
    left_counts, left_kinds, left_nodes, left_twins = state.left
    right_counts, right_kinds, right_nodes, right_twins = state.right
    classes, sizes, partners, frames = state.classes, state.sizes, state.partners, state.frames
    size, words, steps = len(left_counts), classes.shape[3], 0
    while depth >= 0 and best > enough and steps < allowance:
        count, bound, chosen, node, partner = frames[depth]
        needed = size - min(limit, best - 1)
        if bound < needed:
            depth -= 1
            continue
        if partner == _OPEN:
            chosen, smallest = 0, _PAST_EVERY_NODE
            for other in range(count):
                larger_side = max(sizes[depth, other, _LEFT], sizes[depth, other, _RIGHT])
                if larger_side < smallest:
                    chosen, smallest = other, larger_side
            node = _next(classes[depth, chosen, _LEFT], -1)
            partner = partners[left_twins[node]] if left_twins[node] >= 0 else -1
            frames[depth, 2], frames[depth, 3] = chosen, node
        partner = frames[depth, 4] = partners[node] = _next(classes[depth, chosen, _RIGHT], partner)

        if partner < 0:  # Every partner has been tried, so the node stays unmatched.
            partners[node] = _PAST_EVERY_NODE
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
        twin = right_twins[partner]
        if twin >= 0 and classes[depth, chosen, _RIGHT, twin >> 6] & _bit(twin):
            steps += _STEPS_PER_CLASS
            continue

        below, split = depth + 1, 0
        bound = below
        for mine in range(left_counts[node]):
            steps += right_counts[partner]
            for theirs in range(right_counts[partner]):
                if left_kinds[node, mine] != right_kinds[partner, theirs]:
                    continue
                steps += (count + 1) * (_STEPS_PER_CLASS + words)
                for old in range(count):
                    on_left = on_right = 0
                    for at in range(words):
                        left = classes[depth, old, _LEFT, at] & left_nodes[node, mine, at]
                        right = classes[depth, old, _RIGHT, at] & right_nodes[partner, theirs, at]
                        classes[below, split, _LEFT, at], classes[below, split, _RIGHT, at] = left, right
                        on_left += count_bits(left)
                        on_right += count_bits(right)
                    sizes[below, split, _LEFT], sizes[below, split, _RIGHT] = on_left, on_right
                    bound += min(on_left, on_right)
                    split += min(on_left, on_right) > 0
        best = min(best, size - below)
        if bound >= needed:
            frames[below, 0], frames[below, 1], frames[below, 4] = split, bound, _OPEN
            depth = below
    return depth, best, steps
