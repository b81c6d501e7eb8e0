"""The closed form of EMD where labels fall into nested groups, as the nodes of a tree do.

Mass stays in the smallest group that has room for it. So each level is paid by just the mass that its groups
cannot match. A distribution is thus a bag of groups, of every level, and two are as near as their bags overlap.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, CandidateIndex, Floats, Ints, Ragged, TableIndex, repositioned
from nearkin_plugins.common.sparse import Ratio
from nearkin_plugins.distributions.grounded import UNSEEN, GroundedSpace, labels_of

_USUAL_LABELS = 10
_BAGS = Ratio("minima", "sum")


class NestedSpace(GroundedSpace):
    """For a ground whose `groups_of` gives each encoded label's group at each level, where levels count alike."""

    @property
    def effort(self) -> float:
        return 0.05 * float(self.stats.get("points", _USUAL_LABELS))

    def encode(self, values: Array) -> Bundle:
        labels, held = labels_of(values)
        with repositioned(lambda label: held.owners[np.argmax(held.data == label)]):
            keys = self._keys_of(labels).take(held.data, axis=0)
        return self._bags(keys, Ragged(np.concatenate([value.weights for value in values]), held.offsets))

    def work(self, a: Bundle, others: Bundle, limits: Floats) -> Floats:
        if self.partial:  # The lighter side is the one that moves in full.
            works: Floats = 1 - _BAGS.overlaps(a, others) / np.minimum(a.sizes, others.sizes)
            return works
        return _unmatched(_BAGS.similarities(a, others))

    def pairs(self, firsts: Bundle, seconds: Bundle) -> Floats | None:
        return None if self.partial else _unmatched(_BAGS.paired_similarities(firsts, seconds))

    def lower_bounds(self, a: Bundle, others: Bundle) -> None:
        return None

    def index(self, metric: nk.Distance, values: Bundle) -> CandidateIndex | None:
        return None if self.partial else _ByGroups(metric, values, self._as_bags)

    def _as_bags(self, batch: Bundle) -> Bundle:
        return batch

    def _bags(self, keys: Ints, weights: Ragged) -> Bundle:
        """From the keys of each label's groups."""
        levels = keys.shape[1]
        return _BAGS.assemble(Ragged(keys.ravel(), weights.offsets * levels), weights.data.repeat(levels))

    def _keys_of(self, labels: list[str]) -> Ints:
        places = np.array([self._places.get(label, UNSEEN) for label in labels])
        if len(strangers := (places == UNSEEN).nonzero()[0]) == len(labels):
            return self._keys(self._encoded(labels))
        keys: Ints = self._known_keys.take(places, axis=0)
        if len(strangers):
            with repositioned(strangers.__getitem__):
                keys[strangers] = self._keys(self._encoded([labels[at] for at in strangers]))
        return keys

    def _keys(self, encoded: Any) -> Ints:
        groups: Ints = self._fitted.groups_of(encoded)  # type: ignore[attr-defined]
        keys: Ints = groups * groups.shape[1] + np.arange(groups.shape[1])
        return keys

    @cached_property
    def _known_keys(self) -> Ints:
        return self._keys(self._vocabulary)


class _ByGroups(TableIndex):
    """Nearly all values share the widest groups, so their lists are quicker to add up whole than to prune."""

    metric: nk.Distance
    whole_lines = True

    def __init__(self, metric: nk.Distance, values: Bundle, as_bags: Callable[[Bundle], Bundle]) -> None:
        from nearkin_plugins.common.sparse_index import InvertedLists

        super().__init__(metric, values, exact=True)
        self._lists, self._as_bags = InvertedLists(_BAGS, as_bags(values)), as_bags

    def table(self, queries: Any) -> Floats:
        return self.metric.similarity_at(_unmatched(self._lists.table(self._as_bags(queries))))

    def strip(self, queries: Any, start: int, stop: int) -> Floats:
        return self.table(queries)


def _unmatched(shares: Floats) -> Floats:
    """From the overlap as a share of the two bags together, which is at most a half."""
    return 1 - 2 * shares
