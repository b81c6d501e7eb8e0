"""Made-up names, against RapidFuzz's fastest calls."""

from functools import cache, partial

import numpy as np
from rapidfuzz import distance, process

from benchmarks.data import names, seeded
from benchmarks.speed.peer import K, Peer, best_of
from benchmarks.speed.racing import Search

SCORERS = {
    "levenshtein": distance.Levenshtein,
    "indel": distance.Indel,
    "damerau": distance.DamerauLevenshtein,
    "lcs": distance.LCSseq,
    "hamming": distance.Hamming,
    "jaro": distance.Jaro,
    "jaro_winkler": distance.JaroWinkler,
}


@cache
def people(count):
    return names(count, seeded())


def rapidfuzz(scorer, rows):
    """`extract` raises its cut-off as it goes, and `cdist` compares several queries in one instruction."""

    def scores(queries, **options):
        return process.cdist(queries, rows, scorer=scorer, workers=-1 if len(queries) > 1 else 1, **options)

    def nearest(queries):
        if len(queries) > 1:
            return best_of(scores(queries))
        return np.array([[hit[1] for hit in process.extract(queries[0], rows, scorer=scorer, limit=K)]])

    def pairs(queries, floor):
        found = scores(queries, score_cutoff=floor).ravel()
        return found[np.flatnonzero(found > 0)]

    return Peer("rapidfuzz", scores, nearest, pairs, seconds=0.12)


CASES = [
    Search(name, name, people, [partial(rapidfuzz, module.normalized_similarity)], queries=128)
    for name, module in SCORERS.items()
]
