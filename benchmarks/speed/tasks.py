"""Each task from a table to its answer, with the fit, against the library that is made for it."""

from collections import Counter
from functools import partial

import kmedoids
import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, pdist, squareform
from SetSimilaritySearch import all_pairs
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import KernelPCA
from sklearn.manifold import Isomap
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor

import nearkin as nk
from benchmarks.data import diamonds, embeddings, film_titles, skewed_sets
from benchmarks.harness import CORES
from benchmarks.speed import training
from benchmarks.speed.peer import K
from benchmarks.speed.plain import Coding, gower, within_range
from benchmarks.speed.racing import Job, Sides
from benchmarks.speed.sparse import cosines, incidence, weighted_tokens
from benchmarks.speed.strings import people
from nearkin.tasks.embedding import embed

COLUMNS = ["carat", "depth", "table", "x", "cut"]
CLUSTERS = 8


def stones(count):
    return within_range(partial(diamonds, columns=COLUMNS))(count)


def fitted(table):
    return gower(table).fit(table)


def points(table):
    """Their L1 distances are 1 minus the scores."""
    return Coding(table).one_hot(table) / len(COLUMNS)


def same_groups(ours, theirs):
    return adjusted_rand_score(ours, theirs) > 0.99


def nearly_equal(ours, theirs):
    """A tie for the last neighbour, or between classes, may go either way."""
    return np.isclose(ours, theirs).mean() > 0.99


def guessing(count, ours, model):
    """A fifth of the rows are held out, and the hidden column is the price, or whether that is above the median."""
    table = within_range(partial(diamonds, columns=[*COLUMNS, "price"]))(count)
    prices = table.pop("price").to_numpy()
    known, asked = table[: count * 4 // 5], table[count * 4 // 5 :]
    hidden = (prices if model is KNeighborsRegressor else prices > np.median(prices))[: len(known)]

    def theirs():
        coding = Coding(known)
        return model(9, p=1, n_jobs=-1).fit(coding.one_hot(known), hidden).predict(coding.one_hot(asked))

    return Sides(lambda: ours(known, hidden, asked).astype(float), model.__name__, theirs, nearly_equal)


def task(function):
    return lambda known, hidden, asked: function(fitted(known), hidden, asked, k=9)


def on_stones(ours, peer, theirs, *agree):
    def sides(count):
        table = stones(count)
        return Sides(lambda: ours(fitted(table)), peer, lambda: theirs(points(table)), *agree)

    return sides


def own_neighbors(points):
    return cKDTree(points, balanced_tree=False).query(points, K + 1, p=1, workers=CORES)[0][:, 1:]


def linked(method):
    return on_stones(
        lambda index: nk.cluster(index, CLUSTERS, method).labels,
        "scipy linkage",
        lambda points: fcluster(linkage(pdist(points, "cityblock"), method), CLUSTERS, "maxclust"),
        same_groups,
    )


def best_cut(points):
    tree = linkage(condensed := pdist(points, "cityblock"), "complete")
    score = partial(silhouette_score, squareform(condensed), metric="precomputed")
    return max((fcluster(tree, count, "maxclust") for count in range(2, 11)), key=score)


def same_axes(ours, theirs):
    return np.allclose(abs(ours), abs(theirs), atol=1e-6)


def isomap(count):
    """Of numbers alone, since labels would part the rows into islands, which each library joins in its own way."""
    table = diamonds(count, COLUMNS[:-1])
    return Sides(
        lambda: embed(fitted(table), "isomap", k=K),
        "Isomap",
        lambda: Isomap(n_neighbors=K, p=1, n_jobs=-1).fit_transform(Coding(table).scaled(table) / table.shape[1]),
        same_axes,
    )


def components(points, radius=0.001):
    pairs = cKDTree(points).query_pairs(radius, p=1, output_type="ndarray")
    return connected_components(sparse.coo_array((np.ones(len(pairs)), pairs.T), (len(points),) * 2), False)[1]


def medoids(count):
    """Past 2,000 rows the peer also takes the best of five samples. Each side's medoids must cost about the same."""
    table = stones(count)

    def cost(rows):
        return cdist(placed[rows], placed, "cityblock").min(axis=0).sum()

    def theirs():
        placed, rng = points(table), np.random.default_rng(0)
        samples = [np.arange(count)] if count <= 2_000 else [rng.choice(count, 1_000, False) for _ in range(5)]
        matrices = (squareform(pdist(placed[rows], "cityblock")) for rows in samples)
        found = (kmedoids.fasterpam(matrix, CLUSTERS, random_state=0).medoids for matrix in matrices)
        return min((rows[chosen] for rows, chosen in zip(samples, found, strict=True)), key=cost)

    def ours():
        return nk.cluster(fitted(table), CLUSTERS, "medoids").typical_rows

    placed = points(table)
    return Sides(ours, "kmedoids", theirs, lambda ours, theirs: cost(ours) < 1.1 * cost(theirs))


def means(count):
    vectors = embeddings(count, 16, count // CLUSTERS)

    def spread(labels):
        return sum(vectors[labels == label].var(axis=0).sum() * (labels == label).sum() for label in set(labels))

    return Sides(
        lambda: nk.cluster(nk.Stack({"v": "euclidean"}).fit({"v": vectors}), CLUSTERS, "means").labels,
        "KMeans",
        lambda: KMeans(CLUSTERS, n_init=5, random_state=0).fit_predict(vectors),
        lambda ours, theirs: spread(ours) < 1.05 * spread(theirs),
    )


def scaling(points):
    return KernelPCA(2, kernel="precomputed").fit_transform(-0.5 * squareform(pdist(points, "cityblock")) ** 2)


def advice(count, asked=50, neighbors=20):
    """Both sides are ready beforehand, as in a shop."""
    baskets = skewed_sets(count)
    index, matrix = nk.Stack({"x": "jaccard"}).fit({"x": baskets}), incidence(baskets)
    holders, sizes = matrix.T.tocsr(), np.diff(matrix.indptr)

    def best_score(row):
        shared = matrix[[row]] @ holders
        others, shared = (
            shared.indices[shared.data < sizes[shared.indices]],
            shared.data[shared.data < sizes[shared.indices]],
        )
        scores, totals = shared / (sizes[row] + sizes[others] - shared), Counter()
        near = np.flatnonzero(scores >= np.partition(scores, -neighbors)[-neighbors])
        near = near[np.lexsort((others[near], -scores[near]))[:neighbors]]
        for other, score in zip(others[near].tolist(), (scores[near] / scores[near].sum()).tolist(), strict=True):
            totals.update(dict.fromkeys(set(baskets[other]).difference(baskets[row]), score))
        return totals.most_common(K)[0][1]

    return Sides(
        lambda: [nk.recommend(index, row)[0].score for row in range(asked)],
        "scipy.sparse",
        lambda: list(map(best_score, range(asked))),
    )


def like_titles(count):
    titles = film_titles(count)
    stack = nk.Stack({"title": nk.metric("tfidf", tokens="trigrams")})

    def theirs():
        vectors = weighted_tokens(titles, trigrams=True)[0]
        return cosines("", vectors, None).nearest(vectors)[:, 1:]

    def ours():
        return stack.fit({"title": titles}).top_k_many(k=K - 1).scores.reshape(count, -1)

    return Sides(ours, "scikit-learn and sparse_dot_topn", theirs)


def like_sets(count):
    sets = skewed_sets(count, family=2)
    return Sides(
        lambda: len(nk.Stack({"x": "jaccard"}).fit({"x": sets}).join(threshold=0.801)),
        "SetSimilaritySearch",
        lambda: len(list(all_pairs(sets, "jaccard", 0.801))),
    )


def like_names(count, block=1024):
    names = people(count)

    def theirs():
        options = {"scorer": Levenshtein.normalized_similarity, "score_cutoff": 0.801, "dtype": np.uint8, "workers": -1}
        found = (process.cdist(names[at : at + block], names[at:], **options) for at in range(0, count, block))
        return sum(np.count_nonzero(half[:, block:]) + np.count_nonzero(np.triu(half[:, :block], 1)) for half in found)

    return Sides(
        lambda: len(nk.Stack({"x": "levenshtein"}).fit({"x": names}).join(threshold=0.801)), "rapidfuzz", theirs
    )


MATRIX_SIZES = (400, 4_000)
CASES = [
    Job("classify", partial(guessing, ours=task(nk.classify), model=KNeighborsClassifier)),
    Job("predict", partial(guessing, ours=task(nk.predict), model=KNeighborsRegressor)),
    Job("neighbors", on_stones(lambda i: 1 - i.top_k_many(k=K).scores.reshape(-1, K), "cKDTree", own_neighbors)),
    Job("outliers", on_stones(nk.outliers, "cKDTree", lambda points: own_neighbors(points)[:, -1])),
    Job(
        "outliers_lof",
        on_stones(
            partial(nk.outliers, method="lof"),
            "LocalOutlierFactor",
            lambda points: -LocalOutlierFactor(K, p=1, n_jobs=-1).fit(points).negative_outlier_factor_,
        ),
    ),
    Job("duplicates", on_stones(lambda i: nk.duplicates(i, 0.999).labels, "cKDTree", components, same_groups)),
    *(Job(f"cluster_{method}", linked(method), MATRIX_SIZES) for method in ("average", "complete", "single")),
    Job(
        "cluster_count",
        on_stones(lambda i: nk.cluster(i, method="complete").labels, "scipy and scikit-learn", best_cut, same_groups),
        MATRIX_SIZES,
    ),
    Job("cluster_medoids", medoids, (2_000, 20_000)),
    Job("cluster_means", means),
    Job(
        "cluster_density",
        on_stones(
            lambda index: nk.cluster(index, method="density", threshold=0.996).labels,
            "DBSCAN",
            lambda points: DBSCAN(0.004, metric="manhattan", n_jobs=-1).fit_predict(points),
            same_groups,
        ),
    ),
    Job("embed", on_stones(embed, "KernelPCA", scaling, same_axes), (300, 3_000)),
    Job("embed_isomap", isomap, (300, 3_000)),
    *training.CASES,
    Job("recommend", advice),
    Job("like_titles", like_titles, (5_879, 58_788)),
    Job("like_sets", like_sets, (3_000, 30_000)),
    Job("like_names", like_names, (2_000, 20_000)),
]
