"""Runs a request over many queries: in chunks, on threads, and within a memory budget."""

from collections.abc import Iterator

import numpy as np

from nearkin.data.arrays import Ints
from nearkin.runtime.workers import Progress, in_chunks, memory_budget, require_memory
from nearkin.scoring.pairs import score_pairs
from nearkin.search.request import Hits, Request, Searcher

_BYTES_PER_HIT = 80
"""The six arrays of `Matches`, and the four of the chunks that they are copied from."""
_QUERIES_FOR_AN_ESTIMATE = 256
_ADVICE = "Raise the threshold, lower k, or take the matches in chunks from iter_join or iter_top_k."


def stream(searcher: Searcher, positions: Ints, threads: int, progress: Progress = False) -> Iterator[Hits]:
    """The hits of the queries at these ascending positions, a chunk at a time."""

    def work(start: int, stop: int) -> tuple[Hits, int]:
        hits, done = searcher.search(positions[start:stop])
        return _once_per_pair(hits, request) if request.once else hits, start + done

    request = searcher.request
    size = max(1, min(searcher.chunk, -(-len(positions) // threads)))
    return in_chunks(work, len(positions), size, threads, progress)


def collect(searcher: Searcher, positions: Ints, threads: int, progress: Progress, memory: int | None) -> Hits:
    """All of the hits. Work whose result would not fit stops early, with an estimate."""
    budget = memory_budget(memory)
    parts, count, estimated = [], 0, False
    for hits in stream(searcher, positions, threads, progress):
        parts.append(hits)
        count += len(hits.rows)
        if count * _BYTES_PER_HIT > budget / 32 and not estimated:
            estimated = True
            require_room(_estimate(searcher, positions, threads), "About", budget)
        require_room(count, "More than", budget)
    return Hits.concat(parts)


def require_room(count: int, qualifier: str, budget: int) -> None:
    require_memory(count * _BYTES_PER_HIT, f"{qualifier} {count:,} matches", _ADVICE, budget)


def _estimate(searcher: Searcher, positions: Ints, threads: int) -> int:
    """The number of hits, from a sample of the queries. The first ones alone could be one dense cluster."""
    size = min(len(positions), _QUERIES_FOR_AN_ESTIMATE)
    sample = np.sort(np.random.default_rng(0).choice(positions, size, replace=False))
    return sum(len(hits.rows) for hits in stream(searcher, sample, threads)) * len(positions) // size


def _once_per_pair(hits: Hits, request: Request) -> Hits:
    """For a join of a table with itself: each pair in its better direction, if both have the coverage."""
    corpus, queries, scoring = request.corpus, request.queries, request.scoring
    # A symmetric stack was only asked for each pair from its earlier row.
    symmetric = corpus.symmetric_in(scoring.shares)
    if symmetric and all(rows.fields[field].complete for rows in (corpus, queries) for field in scoring.shares):
        return hits
    _, scores, coverage = score_pairs(scoring, corpus, hits.rows, queries, hits.queries)
    coverage = np.where(np.isnan(scores), hits.coverage, np.minimum(hits.coverage, coverage))
    kept = coverage >= request.min_coverage
    if symmetric:
        lower = np.minimum(hits.scores, scores)
        return hits._replace(scores=lower, coverage=coverage).take(kept & (lower >= request.threshold)).best(request.k)
    if not symmetric:
        later = hits.queries > hits.rows if queries is corpus else request.queries_are_later
        kept &= ~((scores > hits.scores) | ((scores == hits.scores) & later))
    return hits._replace(coverage=coverage).take(kept)
