"""A third party's metric and combiner, as docs/reference/plugins.md writes them, against the built-ins."""

import numpy as np

import nearkin as nk
from benchmarks.data import jittered, real_table
from benchmarks.harness import CORES, duration, heading, note, report, timed
from nearkin.kit import ProductIndex

K = 10
COMPARED = 20
"""How many of a batch's queries are also answered in plain numpy."""


class Embedding(nk.Metric):
    name = "embedding"
    symmetric = True
    effort = 0.05

    def parse(self, cell):
        return cell if np.any(cell) else None

    def encode(self, values):
        vectors = np.stack(values).astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def measure_many(self, a, others):
        return np.einsum("...j,...j->...", a, others).clip(0, 1)

    similarity_pairs = measure_many

    def candidate_index(self, encoded):
        return ProductIndex(encoded)


class Geometric(nk.Combiner):
    name = "geometric"

    def combine(self, scores, weights):
        return np.nanprod(scores ** weights[:, None], axis=0) ** (1 / (weights @ ~np.isnan(scores)))


def compare(built_in, outside, names):
    for name, run in zip(names, (built_in, outside), strict=True):
        note(name, duration(run.seconds))
    report(f"times as long as {names[0]}", outside.seconds / built_in.seconds, at_most=2)


def vector_metric(rows=100_000, width=128, query_count=2000):
    heading(f"An outside metric, top-{K}: {query_count:,} queries on {rows:,} x {width} random vectors, {CORES} cores")
    rng = np.random.default_rng(0)
    vectors, queries = (rng.standard_normal((count, width), np.float32) for count in (rows, query_count))

    def search(metric):
        index = nk.Stack({"v": metric}).fit({"v": vectors})
        return timed(lambda: index.top_k_many({"v": queries}, k=K))

    cosine, outside = search("cosine"), search(Embedding())
    # The outside metric works in float32, so it may swap rows whose cosines are closer than that can tell.
    np.testing.assert_allclose(outside.answer.scores, cosine.answer.scores, rtol=0, atol=1e-6)
    note("places with the same row", f"{np.mean(outside.answer.ids == cosine.answer.ids):.3%}")
    compare(cosine, outside, ("cosine", "the outside metric"))


def combiner(rows=200_000, query_count=500):
    heading(f"An outside combiner, top-{K}: {query_count:,} queries on {rows:,} jittered diamonds, {CORES} cores")
    diamonds = jittered(real_table("ggplot2", "diamonds"), rows + query_count)
    table, queries = diamonds[:rows], diamonds[rows:]
    numbers = set(table.select_dtypes("number"))

    def similarities(name, value):
        column = table[name].to_numpy()
        return 1 - np.minimum(np.abs(column - value) / np.ptp(column), 1) if name in numbers else column == value

    def search(combine, formula):
        fields = {name: "numeric" if name in numbers else "nominal" for name in table}
        index = nk.Stack(fields, combine=combine).fit(table)
        run = timed(lambda: index.top_k_many(queries, k=K))
        for query, found in zip(queries[:COMPARED].to_dict("records"), run.answer.scores.reshape(-1, K), strict=False):
            scores = formula(np.array([similarities(name, value) for name, value in query.items()]))
            np.testing.assert_allclose(found, np.sort(scores)[: -K - 1 : -1], rtol=0, atol=1e-9)
        return run

    mean = search("mean", lambda scores: scores.mean(axis=0))
    geometric = search(Geometric(), lambda scores: scores.prod(axis=0) ** (1 / len(scores)))
    compare(mean, geometric, ("mean", "the geometric mean"))


def main():
    vector_metric()
    combiner()


if __name__ == "__main__":
    main()
