"""What a pair's rivals say about it: the other pairs of its left row, and of its right row."""

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.tasks.matching.curves import regress

_SUREST = 30.0
_SLACK, _WIDE, _NARROW = 2.0, 5.0, 0.5
"""Margins in log-odds: of a near tie, of a clear win, and of a win at all."""
_FEWEST_ANSWERS = 100
_ROUNDS = 20
_LEAST_RELIEF, _MOST_RELIEF = 0.5, 4.0
_TIED = 0.02


def margins(rows: Ints, scores: Floats, rivals: Floats | None = None) -> Floats:
    """How far each pair's score is above the best of its row's other pairs, whose scores may be given as `rivals`."""
    rivals = scores if rivals is None else rivals
    best, next_best = np.full((2, rows.max() + 1), -np.inf)
    np.maximum.at(best, rows, rivals)
    top = rivals == best[rows]
    np.maximum.at(next_best, rows[~top], rivals[~top])
    alone = top & (np.bincount(rows, top)[rows] == 1)
    ahead: Floats = scores - np.where(alone, next_best[rows], best[rows])
    return ahead


def unless_beaten(first: Ints, second: Ints, odds: Floats) -> Floats:
    """The log-odds, held down for a pair whose rows both have a clearly better partner."""
    ahead = np.maximum(margins(first, odds), margins(second, odds))
    return np.where(ahead < -_SLACK, np.minimum(odds, ahead + _SLACK), odds)


def can_teach(answers: Floats) -> bool:
    return bool(min((answers == 0).sum(), (answers == 1).sum()) * 2 >= _FEWEST_ANSWERS)


def as_answers_teach(first: Ints, second: Ints, odds: Floats, answers: Floats) -> Floats:
    """The log-odds, given what margins and a partner that is already known were worth among the answers."""
    terms = [odds, np.ones(len(odds))]
    for rows in (first, second):
        ahead = margins(rows, odds, np.where(answers == 0, -_SUREST, odds))
        taken = np.bincount(rows, answers == 1)[rows] > (answers == 1)
        terms += [ahead.clip(-_WIDE, 0), ahead.clip(0, _WIDE), ahead.clip(-_NARROW, _NARROW), -1.0 * taken]
    table, known, belief = np.column_stack(terms), ~np.isnan(answers), np.eye(len(terms))[0]
    firmness, rising = np.ones(len(terms)), np.arange(len(terms)) != 1
    taught: Floats = table @ regress(
        table[known], answers[known], np.ones(known.sum()), belief, belief, firmness, rising
    )
    return taught


def one_partner(first: Ints, second: Ints, odds: Floats, sizes: tuple[int, int], taken: float) -> Floats:
    """Each pair's probability if a row has one partner at most, by belief propagation (Williams and Lau, 2014)."""
    # Once most rows are taken, two that are still free are far likelier to be one thing than a random pair is.
    relief = min(_LEAST_RELIEF - sum(np.log1p(-min(taken, size) / (size + 1)) for size in sizes), _MOST_RELIEF)
    free = back = np.exp(_softened(odds + relief))
    for _ in range(_ROUNDS):
        forth = free / (1 + np.maximum(np.bincount(first, back)[first] - back, 0))
        back = free / (1 + np.maximum(np.bincount(second, forth)[second] - forth, 0))
    chances: Floats = back / (1 + np.bincount(first, back)[first])
    return chances


def assigned(first: Ints, second: Ints, chances: Floats, least: float) -> Mask:
    """Pairs that share no row, with the likeliest taken first. Pairs that tie may reach `least` between them."""
    chosen, used = np.zeros(len(first), bool), np.zeros(second.max() + 1, bool)
    best = (margins(first, chances) > -_TIED) & (margins(second, chances) > -_TIED)
    shared = np.maximum(*(np.bincount(rows, chances * best)[rows] for rows in (first, second)))
    pairs = np.flatnonzero((chances > least) | (best & (shared > least)))
    pairs = pairs[np.argsort(-np.where(chances > least, chances, 0)[pairs], kind="stable")]
    while len(pairs):
        ours, theirs = (np.unique(rows[pairs], return_index=True)[1] for rows in (first, second))
        taken = pairs[np.intersect1d(ours, theirs, assume_unique=True)]
        chosen[taken] = used[first[taken]] = used[second[taken]] = True
        pairs = pairs[~used[first[pairs]] & ~used[second[pairs]]]
    return chosen


def _softened(odds: Floats) -> Floats:
    """Log-odds in their order, but low enough that a sum of odds still shows its smaller parts."""
    beyond = np.maximum(odds - _SUREST / 2, 0)
    softened: Floats = odds - beyond + _SUREST / 2 * np.tanh(beyond / (_SUREST / 2))
    return softened
