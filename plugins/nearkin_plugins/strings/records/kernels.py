"""Pairs the words of two texts. Importing this module imports numba."""

from typing import Any

import numpy as np

from nearkin.kit import Array, Floats, inlined, jit
from nearkin_plugins.strings.records.words import KEY, LENGTH, NUMBERED, WEIGHT

_CHANCE = 0.3
"""Unrelated words have about this share of their letters in place."""
_INITIAL, _SHORT_FORM, _CONTAINED, SWAPPED = 0.6, 0.75, 0.85, 0.9
_LONGEST_SHORT_FORM, _SHORTEST_CONTAINED, SHORTEST_TAIL = 4, 4, 6
_LONGEST_PREFIX, _PREFIX_BONUS = 4, 0.1
_BETTER_SIDE = 0.65
_LONGEST = 64
"""Only so many characters of a word are compared, unless the words are equal."""


@jit
def _spelling(x: Array, i: int, m: int, y: Array, j: int, n: int, rows: Array) -> float:
    """1 minus the optimal string alignment of `x[i:i + m]` and `y[j:j + n]`, over the longer length."""
    longer = max(m, n)
    while m and n and x[i] == y[j]:
        i, j, m, n = i + 1, j + 1, m - 1, n - 1
    while m and n and x[i + m - 1] == y[j + n - 1]:
        m, n = m - 1, n - 1
    if max(m, n) > _LONGEST:
        return 0.0
    for q in range(n + 1):
        rows[0, q] = q
    for p in range(1, m + 1):
        now, last, before = p & 3, (p - 1) & 3, (p - 2) & 3
        rows[now, 0] = cost = p
        for q in range(1, n + 1):
            cost = min(min(cost, rows[last, q]) + 1, rows[last, q - 1] + (x[i + p - 1] != y[j + q - 1]))
            if p > 1 and q > 1 and x[i + p - 1] == y[j + q - 2] and x[i + p - 2] == y[j + q - 1]:
                cost = min(cost, rows[before, q - 2] + 1)
            rows[now, q] = cost
    return float(1.0 - rows[m & 3, n] / longer)


@inlined
def _beyond_chance(spelling: float) -> float:
    return (spelling - _CHANCE if spelling > _CHANCE else 0.0) / (1 - _CHANCE)


@jit
def _word(x: Array, i: int, m: int, y: Array, j: int, n: int, numbered: bool, form: Any, rows: Array) -> float:
    """The likeness of two unequal words, of which the first is no longer than the second."""
    if form.tails and m >= SHORTEST_TAIL:
        j, n = j + n - m, m
    likeness = _spelling(x, i, m, y, j, n, rows)
    if numbered:
        likeness = _beyond_chance(likeness) * form.slip
        if form.swaps and m == n and m >= SHORTEST_TAIL:
            swapped = True
            for p in range(m):
                swapped &= x[i + p] == y[j + (p if p < m - 4 else p + 2 if p < m - 2 else p - 2)]
            likeness = max(likeness, SWAPPED * swapped)
        for shift in range(n - m + 1 if m >= _SHORTEST_CONTAINED else 0):
            p = 0
            while p < m and x[i + p] == y[j + shift + p]:
                p += 1
            if p == m:
                return max(likeness, _CONTAINED)
        return likeness
    prefix = 0
    while prefix < m and x[i + prefix] == y[j + prefix]:
        prefix += 1
    likeness += (1 - likeness) * _PREFIX_BONUS * min(prefix, _LONGEST_PREFIX)
    likeness = _beyond_chance(likeness)
    if prefix == m or (prefix and m <= _LONGEST_SHORT_FORM):
        found = 0
        for q in range(n):
            found += found < m and x[i + found] == y[j + q]
        if found == m:
            return max(likeness, _INITIAL if m == 1 else _SHORT_FORM)
    return likeness


@jit
def discount(spellings: Floats, slip: float) -> None:
    """Turn the spellings of words with digits into their likenesses."""
    for at in range(len(spellings)):
        spellings[at] = 1.0 if spellings[at] == 1 else _beyond_chance(spellings[at]) * slip


@inlined
def _covered(words: Array, start: int, stop: int, best: Floats) -> float:
    held = total = 0.0
    for word in range(start, stop):
        held += words[word, WEIGHT] * best[word - start]
        total += words[word, WEIGHT]
    return held / total


@jit
def similarities(first: Any, second: Any, form: Any, most_words: int) -> Floats:
    """Each text of `second` against the one at its place in `first`, or against the only one there."""
    x, x_starts, ours, our_starts = first
    y, y_starts, theirs, their_starts = second
    scores, rows = np.empty(len(y_starts) - 1), np.empty((4, _LONGEST + 1), np.int64)
    our_best, their_best = np.empty(most_words), np.empty(most_words)
    for b in range(len(scores)):
        a = b if len(x_starts) > 2 else 0
        a0, a1, b0, b1 = our_starts[a], our_starts[a + 1], their_starts[b], their_starts[b + 1]
        for u in range(a1 - a0):
            our_best[u] = 0.0
        for v in range(b1 - b0):
            their_best[v] = 0.0
        for u in range(a0, a1):
            for v in range(b0, b1):
                if ours[u, KEY] == theirs[v, KEY]:
                    our_best[u - a0] = their_best[v - b0] = 1.0
        # Words that have their equal are taken, and the rest look for a near one.
        i, alone = x_starts[a], a1 - a0 == 1 and b1 - b0 == 1
        for u in range(a0, a1):
            m, j = ours[u, LENGTH], y_starts[b]
            for v in range(b0, b1 if our_best[u - a0] < 1 else b0):
                n = theirs[v, LENGTH]
                hopeful = alone or x[i] == y[j] or x[i + m - 1] == y[j + n - 1]
                if hopeful and their_best[v - b0] < 1:
                    numbered = ours[u, NUMBERED] + theirs[v, NUMBERED] > 0
                    if m <= n:
                        likeness = _word(x, i, m, y, j, n, numbered, form, rows)
                    else:
                        likeness = _word(y, j, n, x, i, m, numbered, form, rows)
                    our_best[u - a0] = max(our_best[u - a0], likeness)
                    their_best[v - b0] = max(their_best[v - b0], likeness)
                j += n
            i += m
        forth, back = _covered(ours, a0, a1, our_best), _covered(theirs, b0, b1, their_best)
        scores[b] = our_best[0] if alone else min(forth, back) + _BETTER_SIDE * abs(forth - back)
        m, n = x_starts[a + 1] - x_starts[a], y_starts[b + 1] - y_starts[b]
        if a1 - a0 != b1 - b0 and abs(m - n) <= 1:  # A space may have been added or lost.
            joined = _spelling(x, x_starts[a], m, y, y_starts[b], n, rows)
            scores[b] = max(scores[b], 1 - (1 - joined) / _CHANCE)
    return scores
