"""Shortest paths through a graph, and the exact index that they make."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

import nearkin as nk
from nearkin.kit import MOST_PAIRS, SLACK, CandidateIndex, Floats, Ints, Mask, Ragged, Scored, checkpoint
from nearkin_plugins.common.dijkstra import LOW, settle
from nearkin_plugins.common.sorting import order_of

_GOALS_TO_A_WALKER = 64


class Links(NamedTuple):
    """Directed links, grouped by where they start: at the nodes of a graph, or at walkers about to enter one."""

    offsets: Ints
    ends: Ints
    lengths: Floats

    @classmethod
    def of(cls, size: int, starts: Ints, ends: Ints, lengths: Floats) -> Self:
        """These links from `size` places."""
        order, ways = order_of(starts), Ragged.of_lengths(ends, np.bincount(starts, minlength=size))
        return cls(ways.offsets, ends.astype(np.int32, copy=False)[order], lengths[order])

    @classmethod
    def at(cls, nodes: Ints) -> Self:
        """A walker that stands at each of these nodes."""
        return cls(np.arange(len(nodes) + 1), nodes.astype(np.int32), np.zeros(len(nodes)))

    @classmethod
    def both_ways(cls, size: int, starts: Ints, ends: Ints, lengths: Floats) -> Self:
        """These links and their reverses, with only the shortest between any two places."""
        pairs = np.minimum(starts, ends).astype(np.int64) * size + np.maximum(starts, ends)
        pairs = pairs[order := order_of(pairs)]
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1) != 0)
        (low, high), shortest = np.divmod(pairs[firsts], size), np.minimum.reduceat(lengths[order], firsts)
        return cls.of(size, np.append(high, low), np.append(low, high), np.tile(shortest, 2))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def starts(self) -> Ints:
        return Ragged(self.ends, self.offsets).owners

    def distances(self, walker: "Links", goals: Ints, radius: float = np.inf) -> Floats:
        """From one walker to each of these nodes; infinite beyond the radius."""
        counts, distances = np.bincount(goals, minlength=self.size), np.empty(self.size)
        ((_, nodes, lengths),) = self.walks(walker, counts, (float(len(goals)), radius, 0.0, np.inf))
        distances[goals], distances[nodes] = np.inf, lengths
        return distances[goals]

    def walks(
        self, entries: "Links", goals: Ints, limits: tuple[float, float, float, float]
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Walkers, the goals that `settle` finds for them and their distances, a turn at a time."""
        kernel, done = settle.taking(entries.size * (len(self.ends) / 2 + 10 * self.size)), 0
        room = self.size + _GOALS_TO_A_WALKER * entries.size
        while done < entries.size:
            checkpoint()
            walkers, nodes, distances = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
            done, count = kernel(self[:], entries[:], done, goals, limits, walkers, nodes, distances)
            yield walkers[:count], nodes[:count], distances[:count]


class WalkIndex(CandidateIndex):
    """For values that lie at these `nodes`. A query `enters` the graph, and walks to a radius or to the k-th value."""

    def __init__(self, metric: nk.Distance, graph: Links, nodes: Ints, enters: Callable[[Any], Links]) -> None:
        self._metric, self._graph, self._nodes, self._enters = metric, graph, nodes, enters
        self._goals = np.bincount(nodes, minlength=graph.size)
        self._values = Ragged.of_lengths(order_of(nodes), self._goals)
        self._ties = metric.fitted_scale, float(metric.distance_at(np.array(LOW)))

    def above(self, queries: Any, floor: float) -> Scored | None:
        radius = float(self._metric.distance_at(np.array(floor - 2 * SLACK)))
        return self._within(queries, self._goals, np.inf, radius)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        if allowed is None:
            return self._within(queries, self._goals, float(k), np.inf)
        found = self._within(queries, np.bincount(self._nodes[allowed], minlength=len(self._goals)), float(k), np.inf)
        return None if found is None else Scored._make(part[allowed[found.values]] for part in found)

    def _within(self, queries: Any, goals: Ints, k: float, radius: float) -> Scored | None:
        parts, count = [], 0
        for askers, nodes, distances in self._graph.walks(self._enters(queries), goals, (k, radius, *self._ties)):
            values, similarities = self._values[nodes], self._metric.similarity_at(distances)
            if len(values.data) > len(nodes):
                askers, similarities = askers[values.owners], similarities[values.owners]
            parts.append(Scored(askers, values.data, similarities))
            if (count := count + len(askers)) > MOST_PAIRS:
                return None
        return parts[0] if len(parts) == 1 else Scored(*map(np.concatenate, zip(*parts, strict=True)))
