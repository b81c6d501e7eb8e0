"""Rows with a number, a label, a set, a name and a series, against the usual libraries glued together."""

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse

import nearkin as nk
from benchmarks.data import misspelt, names, seeded
from benchmarks.speed.peer import K, Peer, best_of, each
from benchmarks.speed.racing import Search
from benchmarks.speed.series import lb_keogh, warped

ROWS_PER_CLUSTER, LEADERS = 100, 32
ITEMS, BASKET, POINTS, RADIUS = 5_000, 12, 64, 6
DTW_SCALE = 10.0
"""Given to both sides, so that their scores can be compared. It is near the median distance."""


def clustered(count):
    """Noisy copies of random prototypes. Every field is at times unrelated to the row's cluster."""
    rng, clusters = seeded(), count // ROWS_PER_CLUSTER
    home = rng.integers(clusters, size=count)

    def source():
        return np.where(rng.random(count) < 0.1, rng.integers(clusters, size=count), home)

    # Each item of a basket comes from a range of its own, so that no two are equal.
    choices = ITEMS // BASKET
    baskets = rng.integers(choices, size=(clusters, BASKET))[source()]
    baskets = np.where(rng.random(baskets.shape) < 0.25, rng.integers(choices, size=baskets.shape), baskets)
    usage = rng.normal(0, 0.3, (clusters, POINTS)).cumsum(axis=1)[source()]
    family = names(clusters, rng)
    columns = {
        "age": np.clip(rng.uniform(0, 100, clusters)[source()] + rng.normal(0, 5, count), 20, 80),
        "region": rng.integers(20, size=clusters)[source()],
        "basket": (baskets + choices * np.arange(BASKET)).tolist(),
        "name": [misspelt(misspelt(family[cluster], rng), rng) for cluster in source()],
        "usage": list(usage + rng.normal(0, 0.3, usage.shape)),
    }
    return pd.DataFrame(columns)


def glue(table):
    """The cheap fields of every row; then the leaders' scores set a bar, and each costly field sees fewer rows."""
    ages, regions, people = table["age"].to_numpy(), table["region"].to_numpy(np.int8), table["name"].to_numpy(object)
    series, items, span = np.stack(table["usage"]), np.ravel(table["basket"].tolist()), np.ptp(ages)
    holders = sparse.csr_array((np.ones(len(items)), items, np.arange(0, len(items) + 1, BASKET)), (len(ages), ITEMS))
    holders = holders.T.tocsr()

    def cheap(query):
        total = 1 - np.abs(ages - query.age) / span + (regions == query.region)
        lists = [holders.indices[holders.indptr[item] : holders.indptr[item + 1]] for item in query.basket]
        rows, shared = np.unique(np.concatenate(lists), return_counts=True)
        total[rows] += shared / (2 * BASKET - shared)
        return total

    def finished(query, total, rows, bar):
        scorer = Levenshtein.normalized_similarity
        total = total[rows] + process.cdist([query.name], people[rows], scorer=scorer, dtype=np.float64)[0]
        rows, total = rows[total + 1 >= bar], total[total + 1 >= bar]
        hopeful = total + 1 / (1 + lb_keogh(query.usage, series[rows], RADIUS) / DTW_SCALE) >= bar
        if not hopeful.any():
            return np.empty(0)
        return total[hopeful] + 1 / (1 + warped(query.usage, series[rows[hopeful]], RADIUS) / DTW_SCALE)

    def nearest(query):
        total = cheap(query)
        bar = best_of(finished(query, total, np.argpartition(total, -LEADERS)[-LEADERS:], 0))[K - 1] - 1e-9
        return best_of(finished(query, total, np.flatnonzero(total + 2 >= bar), bar)) / 5

    def pairs(queries, floor):
        totals = ((query, cheap(query)) for query in queries)
        found = np.concatenate([finished(q, t, np.flatnonzero(t + 2 >= 5 * floor), 5 * floor) for q, t in totals]) / 5
        return found[found >= floor]

    def prepare(queries):
        return list(queries.itertuples())

    return Peer("numpy, rapidfuzz and dtaidistance, pruned", None, each(nearest), pairs, prepare, step=4, seconds=0.2)


FIELDS = {"age": "numeric", "region": "nominal", "basket": "jaccard", "name": "levenshtein"}
STACK = nk.Stack({**FIELDS, "usage": nk.metric("dtw", window=RADIUS, scale=DTW_SCALE)})
CASES = [Search("mixed", STACK, clustered, [glue], queries=128, ways=("fit", "one", "batch", "join"))]
