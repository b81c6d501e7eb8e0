"""Top-10 on rows that mix cheap and costly fields, against the usual libraries glued together."""

from typing import Any

import numpy as np
from dtaidistance import dtw
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse

import nearkin as nk
from benchmarks.harness import added_memory, duration, heading, note, report, timed
from benchmarks.strings import misspelt, names

K = 10
ROWS_PER_CLUSTER = 100
ITEMS, BASKET, POINTS = 5_000, 12, 64
DTW_SCALE = 10.0
"""Given to both sides, so that their scores can be compared. It is near the median distance."""


def clustered(count: int, rng: np.random.Generator) -> dict[str, Any]:
    """Noisy copies of random prototypes. Every field is at times unrelated to the row's cluster."""
    clusters = count // ROWS_PER_CLUSTER
    home = rng.integers(clusters, size=count)

    def source() -> np.ndarray:
        return np.where(rng.random(count) < 0.1, rng.integers(clusters, size=count), home)

    # Each item of a basket comes from a range of its own, so that no two are equal.
    choices = ITEMS // BASKET
    baskets = rng.integers(choices, size=(clusters, BASKET))[source()]
    baskets = np.where(rng.random(baskets.shape) < 0.25, rng.integers(choices, size=baskets.shape), baskets)
    usage = rng.normal(0, 0.3, (clusters, POINTS)).cumsum(axis=1)[source()]
    usage += rng.normal(0, 0.3, usage.shape)
    family = names(clusters, rng)
    return {
        "age": rng.uniform(0, 100, clusters)[source()] + rng.normal(0, 5, count),
        "region": rng.integers(20, size=clusters)[source()],
        "basket": (baskets + choices * np.arange(BASKET)).tolist(),
        "name": [misspelt(misspelt(family[cluster], rng), rng) for cluster in source()],
        "usage": usage,
    }


def fitted(rows: dict[str, Any], window: int | None) -> nk.Index:
    metrics = {"age": "numeric", "region": "nominal", "basket": "jaccard", "name": "levenshtein"}
    fields = {column: nk.metric(name) for column, name in metrics.items()}
    return nk.Stack({**fields, "usage": nk.metric("dtw", window=window, scale=DTW_SCALE)}).fit(rows)


class Glue:
    """Scores every field of every row for a batch of queries, with all that can be prepared made beforehand."""

    def __init__(self, rows: dict[str, Any], queries: np.ndarray, window: int | None) -> None:
        self.rows, self.queries, self.window = rows, queries, window
        items = np.ravel(rows["basket"])
        self.baskets = sparse.csr_array((np.ones(len(items)), items, np.arange(0, len(items) + 1, BASKET)))
        self.holders = self.baskets.T.tocsr()
        self.series = np.concatenate([rows["usage"][queries], rows["usage"]])

    def top_k(self) -> np.ndarray:
        queries, age, region, name = self.queries, self.rows["age"], self.rows["region"], self.rows["name"]
        total = 1 - np.abs(age[queries, None] - age) / np.ptp(age)
        total += region[queries, None] == region
        shared = (self.baskets[queries] @ self.holders).toarray()
        total += shared / (2 * BASKET - shared)
        asked = [name[query] for query in queries]
        total += process.cdist(asked, name, scorer=Levenshtein.normalized_similarity, dtype=np.float64, workers=-1)
        block = ((0, len(queries)), (len(queries), len(self.series)))
        warped = dtw.distance_matrix_fast(self.series, block, compact=True, window=self.window and self.window + 1)
        total += 1 / (1 + np.reshape(warped, total.shape) / DTW_SCALE)
        total[np.arange(len(queries)), queries] = -1
        best = np.argpartition(-total, K)[:, :K]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(total, best, 1)), 1)


def one_at_a_time(index: nk.Index, queries: np.ndarray) -> np.ndarray:
    return np.array([index.top_k(query, K).ids for query in queries.tolist()])


def against_glue(rows: dict[str, Any], window: int | None) -> None:
    heading(f"Top-{K} on {len(rows['age']):,} rows of a number, a label, a set, a name and a series; window={window}")
    index, queries = fitted(rows, window), np.arange(16)
    # A record finds its own row too, which is then dropped.
    records = {column: cells[: len(queries)] for column, cells in rows.items()}
    single = timed(lambda: one_at_a_time(index, queries))
    batch = timed(lambda: index.top_k_many(records, K + 1).ids.reshape(-1, K + 1)[:, 1:])
    glue = timed(Glue(rows, queries, window).top_k, repeats=1)
    assert np.array_equal(single.answer, glue.answer)
    assert np.array_equal(batch.answer, glue.answer)
    note("nearkin, a query alone, on one core", duration(single.seconds / len(queries)))
    note("nearkin, a query in a batch", duration(batch.seconds / len(queries)))
    note("numpy, scipy, rapidfuzz and dtaidistance, in a batch", duration(glue.seconds / len(queries)))
    report("times faster, in a batch", glue.seconds / batch.seconds, at_least=20)


def growth(rows: dict[str, Any]) -> None:
    def prepare() -> nk.Index:
        index = fitted(rows, None)
        index.top_k(0, K)
        return index

    heading(f"The same stack on {len(rows['age']):,} rows")
    memory, (seconds, index) = added_memory(lambda: timed(prepare, repeats=1))
    queries = np.arange(32)
    note("fit and first query", duration(seconds))
    note("peak memory that they add", f"{memory / 1e6:,.0f} MB")
    note("a query alone", duration(timed(lambda: one_at_a_time(index, queries), repeats=1).seconds / len(queries)))


def main() -> None:
    rng = np.random.default_rng(0)
    # Compiling and loading kernels is no part of any figure.
    fitted(clustered(1_000, rng), None).top_k(0, K, method="cascade")
    rows = clustered(100_000, rng)
    growth(rows)
    for window in (None, 6):
        against_glue(rows, window)
    growth(clustered(1_000_000, rng))
