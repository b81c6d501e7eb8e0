"""The closed form of EMD where labels fall into nested groups, as the nodes of a tree do.

Mass stays in the smallest group that has room for it. So each level is paid by just the mass that its groups
cannot match. A distribution is encoded as the sorted `keys` of its groups, their `masses`, and the `total` of those.
"""

import sys
from functools import cached_property
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, CandidateIndex, Floats, Ints, Ragged, TableIndex, repositioned
from nearkin_plugins.distributions.grounded import GroundedSpace, labels_of

_USUAL_LABELS = 10
_WORTH_LOADING_NUMBA = 100_000
"""Pairs in one call."""


class NestedSpace(GroundedSpace):
    """For a ground whose `groups_of` gives each encoded label's group at each level, where levels count alike."""

    @property
    def effort(self) -> float:
        return 0.02 * float(self.stats.get("points", _USUAL_LABELS))

    def encode(self, values: Array) -> Bundle:
        labels, held = labels_of(values)
        with repositioned(lambda label: held.owners[np.argmax(held.data == label)]):
            keys = self._keys_of(labels)
        # Sorted by distribution and then by key, each group's labels stand together.
        levels, distinct = keys.shape[1], np.sort(keys, axis=None)
        cells = (distinct.searchsorted(keys)[held.data] + (held.owners * keys.size)[:, None]).ravel()
        cells = cells[order := cells.argsort(kind="stable")]
        firsts = np.concatenate([[True], cells[1:] != cells[:-1]]).nonzero()[0]
        masses = np.add.reduceat(np.concatenate([value.weights for value in values])[order // levels], firsts)
        (owners, ranks), offsets = np.divmod(cells[firsts], keys.size), firsts.searchsorted(held.offsets * levels)
        return Bundle(
            total=np.bincount(owners, masses), keys=Ragged(distinct[ranks], offsets), masses=Ragged(masses, offsets)
        )

    def work(self, a: Bundle, others: Bundle, limits: Floats) -> Floats:
        places = a.keys[:-1].searchsorted(others.keys.data)
        matched = np.minimum(a.masses[places], others.masses.data) * (a.keys[places] == others.keys.data)
        return _unmatched(np.bincount(others.keys.owners, matched), a.total, others.total)

    def table(self, queries: Bundle, others: Bundle) -> Floats | None:
        """It adds in the order that `work` does, and so rounds alike."""
        if "numba" not in sys.modules and len(queries) * len(others) < _WORTH_LOADING_NUMBA:
            return None
        from nearkin_plugins.distributions.nested_kernels import fill_matched

        ours, theirs = ((side.keys.data, side.masses.data, side.keys.offsets) for side in (queries, others))
        fill_matched(ours, theirs, matched := np.empty((len(queries.total), len(others.total))))
        return _unmatched(matched, queries.total[:, None], others.total)

    def lower_bounds(self, a: Bundle, others: Bundle) -> None:
        return None

    def index(self, metric: nk.Distance, values: Bundle) -> CandidateIndex:
        return TableIndex(metric, values, exact=True)

    def _keys_of(self, labels: list[str]) -> Ints:
        places = list(map(self._places.get, labels))
        return self._keys(self._encoded(labels)) if None in places else self._known_keys.take(np.array(places), axis=0)

    def _keys(self, encoded: Any) -> Ints:
        groups: Ints = self._fitted.groups_of(encoded)  # type: ignore[attr-defined]
        return groups * groups.shape[1] + np.arange(groups.shape[1])

    @cached_property
    def _known_keys(self) -> Ints:
        return self._keys(self._vocabulary)


def _unmatched(matched: Any, ours: Floats, theirs: Floats) -> Floats:
    """The lighter side is the one that moves in full."""
    matched /= np.minimum(ours, theirs)
    unmatched: Floats = np.subtract(1, matched, out=matched)
    return unmatched
