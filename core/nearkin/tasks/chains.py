"""Links pairs into groups, without letting a row with gaps bridge two rows that were never found alike."""

from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import DECIMALS, Floats, Ints, Mask
from nearkin.tasks.groups import connected
from nearkin.tasks.space import Space


class _Links(NamedTuple):
    """Between two groups each, with the evidence of their best pair: its score times the weight that it compared."""

    first: Ints
    second: Ints
    evidence: Floats


def linked(space: Space, first: Ints, second: Ints, scores: Floats) -> Ints:
    """A label for each row, shared by those that a chain of these pairs links.

    A row with only a town scores 1 with everybody in that town. So two groups merge only once their pairs have
    compared every field that both groups have, and a group that fits two unlinked ones equally well joins neither.
    """
    held = space.presence.T
    if not space.min_coverage or held.all() or (held[first] == held[second]).all():
        return connected(len(space), first, second)
    compared = held[first] & held[second]
    evidence = np.round(scores * (compared @ list(space.scoring.shares.values())), DECIMALS)
    labels: Ints = np.arange(len(space))
    while True:
        links = _complete_links(held, labels[first], labels[second], compared, evidence)
        same = (held[links.first] == held[links.second]).all(axis=1)
        merging = (links.first[same], links.second[same]) if same.any() else _choices(held, links)
        if not len(merging[0]):
            return labels
        groups = connected(len(held), *merging)
        labels, held = groups[labels], _any_by(groups, held)


def _complete_links(held: Mask, first: Ints, second: Ints, compared: Mask, evidence: Floats) -> _Links:
    """One link for each two groups whose pairs, between them, compare all the fields that both have."""
    apart = first != second
    low, high = np.minimum(first, second)[apart].astype(np.int64), np.maximum(first, second)[apart]
    keys, places = np.unique(low * len(held) + high, return_inverse=True)
    (low, high), best = np.divmod(keys, len(held)), np.zeros(len(keys))
    np.maximum.at(best, places, evidence[apart])
    complete = (_any_by(places, compared[apart]) == held[low] & held[high]).all(axis=1)
    return _Links(low[complete], high[complete], best[complete])


def _choices(held: Mask, links: _Links) -> tuple[Ints, Ints]:
    """Each group chooses its best link to one with a field that it lacks. These are the choices that stand."""
    own, other = np.r_[links.first, links.second], np.r_[links.second, links.first]
    known = own * len(held) + other
    evidence, inside = np.tile(links.evidence, 2), np.all(held[own] <= held[other], axis=1)
    order = np.lexsort((other, ~inside, -evidence, own))
    order = order[np.any(held[other] > held[own], axis=1)[order]]
    own, other, evidence, inside = own[order], other[order], evidence[order], inside[order]

    best = np.searchsorted(own, own)
    rival = (evidence == evidence[best]) & (other != other[best]) & ~np.isin(other[best] * len(held) + other, known)
    chosen = np.flatnonzero((best == np.arange(len(own))) & ~np.isin(own, own[rival]))
    # A group takes in any number that bring it no new field, but only its own choice among those that do.
    choice = np.full(len(held), -1)
    choice[own[chosen]] = other[chosen]
    standing = chosen[inside[chosen] | (choice[other[chosen]] == own[chosen])]
    return own[standing], other[standing]


def _any_by(labels: Ints, flags: Mask) -> Mask:
    """For each label, the flags that any of its rows has."""
    found = np.zeros((labels.max(initial=-1) + 1, flags.shape[1]), bool)
    rows, fields = np.nonzero(flags)
    found[labels[rows], fields] = True
    return found
