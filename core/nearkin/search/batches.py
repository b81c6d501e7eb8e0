"""Runs a search for many askers: in batches, on threads, and within a memory budget."""

import sys
from collections.abc import Iterator

import numpy as np

from nearkin.runtime.workers import (
    BYTES_NOT_WORTH_ASKING_FOR,
    Progress,
    even_size,
    in_chunks,
    memory_budget,
    require_memory,
)
from nearkin.search import collector
from nearkin.search.collector import Hits, TooManyHitsError
from nearkin.search.engine import Search
from nearkin.search.query import Askers

_BYTES_PER_HIT = 80
"""The six arrays of `Matches`, and the four of the chunks that they are copied from."""
_ASKERS_FOR_AN_ESTIMATE = 256
_FIRST_BATCH_OF_A_JOIN, _FEWEST_HITS_TO_GO_BY = 16, 500
_ADVICE = "Raise the threshold, lower k, or take the matches in chunks from iter_join or iter_top_k."


def stream(
    search: Search, askers: Askers, threads: int, progress: Progress = False, memory: int | None = None
) -> Iterator[Hits]:
    """The askers' hits, a batch at a time. Each hit names its asker by its number among them all."""
    most = even_size(len(askers), search.views[0].most_askers, threads)
    few = min(collector.MOST_HITS // 8, sys.maxsize if memory is None else 1 + memory // (256 * _BYTES_PER_HIT))
    size = most if search.query.k else min(most, max(_FIRST_BATCH_OF_A_JOIN, 32 * few // (len(search.segments) + 1)))

    def work(start: int, stop: int) -> tuple[Hits, int]:
        nonlocal size  # How many askers' hits have been seen to fit.
        parts, count = [], 0
        while start < stop and count < few:
            end = min(stop, start + size)
            try:
                hits = search.hits(askers.take(slice(start, end)))
            except TooManyHitsError:
                size = max(1, (end - start) // 8)
            else:
                size = min(most, max(size, (end - start) * few // (len(hits.rows) + _FEWEST_HITS_TO_GO_BY)))
                parts.append(hits._replace(askers=hits.askers + start))
                start, count = end, count + len(hits.rows)
        return Hits.concat(parts), start

    return in_chunks(work, len(askers), most, threads, progress)


def collect(search: Search, askers: Askers, threads: int, progress: Progress, memory: int | None) -> Hits:
    """All of the hits. Work whose result would not fit stops early, with an estimate."""
    budget = None if memory is None else memory_budget(memory)
    parts, count, estimated = [], 0, False
    for hits in stream(search, askers, threads, progress, budget):
        parts.append(hits)
        count += len(hits.rows)
        if budget is None and count * _BYTES_PER_HIT < BYTES_NOT_WORTH_ASKING_FOR:
            continue
        budget = memory_budget() if budget is None else budget
        if count * _BYTES_PER_HIT > budget / 32 and not estimated:
            estimated = True
            require_room(_estimate(search, askers, threads), "About", budget)
        require_room(count, "More than", budget)
    return Hits.concat(parts)


def require_room(count: int, qualifier: str, budget: int) -> None:
    require_memory(count * _BYTES_PER_HIT, f"{qualifier} {count:,} matches", _ADVICE, budget)


def _estimate(search: Search, askers: Askers, threads: int) -> int:
    """The number of hits, from a sample of the askers. The first ones alone could be one dense cluster."""
    size = min(len(askers), _ASKERS_FOR_AN_ESTIMATE)
    sample = askers.take(np.sort(np.random.default_rng(0).choice(len(askers), size, replace=False)))
    return sum(len(hits.rows) for hits in stream(search, sample, threads)) * len(askers) // size
