"""Dense vectors: exact cosine search against faiss, and banded hyperplanes against that exact search."""

import faiss
import numpy as np

import nearkin as nk
from benchmarks.harness import CORES, added_memory, duration, heading, note, report, timed

DIMENSIONS = 128
K = 10


def pairs(matches):
    return set(zip(matches.queries.tolist(), matches.ids.tolist(), strict=True))


def against_faiss(rows=100_000, query_count=2000):
    heading(f"Cosine top-{K}: {query_count:,} queries on {rows:,} x {DIMENSIONS} random vectors, {CORES} cores")
    rng = np.random.default_rng(0)
    vectors, queries = (rng.standard_normal((count, DIMENSIONS), np.float32) for count in (rows, query_count))
    faiss.normalize_L2(vectors)
    faiss.normalize_L2(queries)
    flat = faiss.IndexFlatIP(DIMENSIONS)
    flat.add(vectors)
    index = nk.Stack({"v": nk.metric("cosine")}).fit({"v": vectors})

    theirs = timed(lambda: flat.search(queries, K))
    ours = timed(lambda: index.top_k_many({"v": queries}, k=K))
    # faiss works in float32, so it may swap rows whose cosines are closer than that can tell.
    np.testing.assert_allclose(ours.answer.scores, theirs.answer[0].ravel(), rtol=0, atol=1e-6)
    note("faiss IndexFlatIP", duration(theirs.seconds))
    note("nearkin", duration(ours.seconds))
    note("places with the same row", f"{np.mean(ours.answer.ids == theirs.answer[1].ravel()):.3%}")
    report("speed, as a share of faiss's", theirs.seconds / ours.seconds, at_least=0.7)


def with_recall(rows=1_000_000, query_count=2000, cluster_size=20, noise=1 / 3):
    heading(f"Cosine top-{K} at recall=0.95: {query_count:,} queries on {rows:,} x {DIMENSIONS}, {CORES} cores")
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((rows // cluster_size, DIMENSIONS), np.float32)

    def members(count):
        offsets = rng.standard_normal((count, DIMENSIONS), np.float32)
        return centers[rng.permutation(count) % len(centers)] + noise * offsets

    vectors, queries = members(rows), {"v": members(query_count)}
    first = {"v": queries["v"][:1]}
    memory, fit = added_memory(lambda: timed(lambda: nk.Stack({"v": nk.metric("cosine")}).fit({"v": vectors}), 1))
    index = fit.answer
    note("fit", f"{duration(fit.seconds)}, {memory / 1e9:.2f} GB")
    for what, options in (("exact index", {}), ("signatures and bands", {"recall": 0.95})):
        memory, build = added_memory(lambda options=options: timed(lambda: index.top_k_many(first, **options), 1))
        note(f"building the {what}", f"{duration(build.seconds)}, {memory / 1e9:.2f} GB")

    exact = timed(lambda: index.top_k_many(queries, k=K), 2)
    banded = timed(lambda: index.top_k_many(queries, k=K, recall=0.95))
    note(f"median cosine of the {K}th neighbour", f"{np.median(exact.answer.scores[K - 1 :: K]):.3f}")
    note("exact", duration(exact.seconds))
    note("recall=0.95", duration(banded.seconds))
    report("times faster than exact", exact.seconds / banded.seconds, at_least=5)
    report("measured recall", len(pairs(banded.answer) & pairs(exact.answer)) / len(exact.answer.ids), at_least=0.95)


def main():
    against_faiss()
    with_recall()


if __name__ == "__main__":
    main()
