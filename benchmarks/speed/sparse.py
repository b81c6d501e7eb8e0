"""Sets, bags and texts, against sparse products."""

from collections import Counter
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

import nearkin as nk
from benchmarks.data import film_titles, skewed_sets
from benchmarks.harness import CORES
from benchmarks.speed.peer import K, Peer, best_of, each, step_for
from benchmarks.speed.racing import WAYS, Search


def incidence(sets, width=None):
    offsets = np.cumsum([0, *map(len, sets)], dtype=np.int32)
    items = np.fromiter(chain.from_iterable(sets), np.int32, offsets[-1])
    return sparse.csr_array((np.ones(len(items), np.float32), items, offsets), width and (len(sets), width))


def overlaps(rows, width=50_000):
    return shared_items(incidence(rows, width), partial(incidence, width=width))


def shared_items(matrix, prepare):
    """Jaccard from a sparse product. Only the pairs that share an item are looked at."""
    holders, sizes = matrix.T.tocsr(), np.diff(matrix.indptr).astype(np.float32)

    def product(queries):
        shared = queries @ holders
        asked = np.diff(queries.indptr).astype(np.float32).repeat(np.diff(shared.indptr))
        shared.data /= asked + sizes[shared.indices] - shared.data
        return shared

    def nearest(queries):
        found = product(queries)
        return np.array([best_of(np.append(row, np.zeros(K))) for row in np.split(found.data, found.indptr[1:-1])])

    def pairs(queries, floor):
        scores = product(queries).data
        return scores[scores >= floor]

    return Peer("scipy.sparse", lambda q: product(q).toarray(), nearest, pairs, prepare, step=4 * step_for(sizes))


def bags(count):
    return [{item: 1 + (item + row) % 3 for item in items} for row, items in enumerate(skewed_sets(count))]


def bag_overlaps(rows):
    """With each unit of an amount as an item of its own, bags are sets."""

    def units(bags):
        return [[3 * item + unit for item, amount in bag.items() for unit in range(amount)] for bag in bags]

    peer = overlaps(units(rows), 150_000)
    peer.prepare = lambda queries: incidence(units(queries), 150_000)
    return peer


def signatures(rows):
    """Another library's permutations would give other estimates, so this compares nearkin's own signatures."""
    metric = nk.metric("minhash")

    def sign(sets):
        return metric.encode([metric.parse(items) for items in sets])

    columns = np.ascontiguousarray(sign(rows).T)

    def scores(query):
        return (columns == query[:, None]).sum(axis=0, dtype=np.uint8) / len(query)

    return Peer("numpy", each(scores), prepare=sign, step=step_for(rows))


def cosines(name, vectors, prepare):
    """sparse_dot_topn on vectors of length 1."""
    holders = vectors.T.tocsr()

    def nearest(queries):
        found = sp_matmul_topn(queries, holders, K, sort=True, n_threads=CORES if queries.shape[0] > 1 else None)
        top = np.zeros((queries.shape[0], K))
        top[np.arange(K) < np.diff(found.indptr)[:, None]] = found.data
        return top

    def pairs(queries, floor):
        return sp_matmul_topn(queries, holders, holders.shape[1], threshold=floor, density=1e-3, n_threads=CORES).data

    return Peer(f"{name} and sparse_dot_topn", lambda queries: (queries @ holders).toarray(), nearest, pairs, prepare)


def weighted_tokens(texts, trigrams):
    """The texts' vectors under nearkin's weighting, and a function that makes the same for queries."""
    options = {"analyzer": "char", "ngram_range": (3, 3), "preprocessor": " {} ".format}
    vectorizer = CountVectorizer(dtype=np.float32, **options if trigrams else {"analyzer": str.split})
    counts = vectorizer.fit_transform(texts)
    rarities = np.log(len(texts) / np.bincount(counts.indices)).astype(np.float32)

    def weighted(counts):
        counts.data = np.log1p(counts.data) * rarities[counts.indices]
        counts.data /= np.sqrt(np.add.reduceat(counts.data**2, counts.indptr[:-1])).repeat(np.diff(counts.indptr))
        return counts

    return weighted(counts), lambda queries: weighted(vectorizer.transform(queries))


def tfidf(rows, trigrams):
    return cosines("scikit-learn", *weighted_tokens(rows, trigrams))


def counted(features, rows):
    """The cosine of counts of `features(cell)`, for queries that are among the rows."""
    numbers = {}

    def vectors(cells, width=None):
        counts = [Counter(numbers.setdefault(key, len(numbers)) for key in features(cell)) for cell in cells]
        matrix = incidence(counts, width)
        matrix.data[:] = list(chain.from_iterable(count.values() for count in counts))
        return normalize(sparse.csr_matrix(matrix), copy=False)

    return cosines("counts", vectors(rows), lambda queries: vectors(queries, len(numbers)))


def titles(name, tokens):
    spec, peer = {"metric": "tfidf", "tokens": tokens}, partial(tfidf, trigrams=tokens == "trigrams")
    return Search(name, spec, film_titles, [peer], (2_000, 58_788), queries=2000, seen=True)


CASES = [
    Search("jaccard", "jaccard", skewed_sets, [overlaps]),
    Search("bag_jaccard", "bag_jaccard", bags, [bag_overlaps], (2_000, 30_000)),
    Search("minhash", "minhash", skewed_sets, [signatures], (2_000, 30_000), queries=64, ways=WAYS[1:]),
    titles("tfidf", "words"),
    titles("tfidf_trigrams", "trigrams"),
]
