"""The earth mover's distance, against its closed forms where it has one, and against POT with bounds elsewhere."""

from collections import Counter
from functools import cache, partial

import numpy as np
import ot
from scipy import sparse
from scipy.spatial.distance import cdist

import nearkin as nk
from benchmarks.data import film_titles, seeded, skewed_sets
from benchmarks.speed.peer import Peer, each, flat_index, pruning
from benchmarks.speed.racing import Search
from benchmarks.speed.vectors import scipy_cdist

ITEMS, GROUPS = 1_000, (100, 10, 1)
PATHS = [[f"{size}s {item // size}" for size in GROUPS] for item in range(ITEMS)]
MOST_TITLES = 10_000


def cumulative(histograms):
    return histograms.cumsum(axis=1) / histograms.sum(axis=1, keepdims=True)


def baskets(count):
    return [{PATHS[item][-1]: 1.0 for item in items} for items in skewed_sets(count, items=ITEMS)]


def by_levels(rows):
    """On a tree, each level costs the mass that its groups cannot match."""
    places = {path[-1]: item for item, path in enumerate(PATHS)}

    def shares(cells):
        items, sizes = np.array([places[name] for cell in cells for name in cell]), np.array(list(map(len, cells)))
        groups = np.concatenate([items // size + level * ITEMS for level, size in enumerate(GROUPS)])
        owners = np.tile(np.arange(len(cells)).repeat(sizes), len(GROUPS))
        return sparse.csr_array((1 / sizes[owners], (owners, groups)), (len(cells), len(GROUPS) * ITEMS))

    holders = shares(rows).T.tocsr()

    def scores(query):
        asked = shares([query])
        held = holders[asked.indices]
        matched = np.minimum(held.data, asked.data.repeat(np.diff(held.indptr)))
        return np.bincount(held.indices, matched, len(rows)) / len(GROUPS) - 1

    return Peer("scipy.sparse", each(scores))


def solver(rows, masses):
    """POT, after the distance of the centroids and then of moving each point to its nearest."""
    held = list(map(masses, rows))
    centroids = np.array([weights @ points for points, weights in held])

    def work(query, row, bar):
        (points, weights), (theirs, demand) = query, held[row]
        costs = cdist(points, theirs)
        if bar > -np.inf and -max(weights @ costs.min(axis=1), demand @ costs.min(axis=0)) < bar:
            return -np.inf
        return -ot.emd2(weights, demand, costs, check_marginals=False)

    return pruning(
        "POT, with bounds",
        lambda query: -cdist([query[1] @ query[0]], centroids)[0],
        lambda query, some, bar: np.array([work(query, row, bar) for row in some]),
        batch=8,
        prepare=lambda queries: list(map(masses, queries)),
    )


def signatures(count):
    """Eight weighted points in the plane, around a centre of their own."""
    rng = seeded()
    points, weights = rng.normal(size=(count, 1, 2)) + rng.normal(size=(count, 8, 2)), rng.random((count, 8))
    return [list(map(list, zip(*cell, strict=True))) for cell in zip(points.tolist(), weights.tolist(), strict=True)]


def unzipped(cell):
    points, weights = map(np.array, zip(*cell, strict=True))
    return points, weights / weights.sum()


@cache
def word_vectors():
    """Made up, with most of their spread in a few directions, as real ones have."""
    words = sorted({word for title in film_titles(MOST_TITLES) for word in title.split()})
    return dict(zip(words, seeded().normal(size=(len(words), 50)) / np.arange(1, 51) ** 0.5, strict=True))


def word_masses(text):
    counts = Counter(text.split())
    return np.array([word_vectors()[word] for word in counts]), np.array([*counts.values()]) / counts.total()


def word_mover(_):
    return nk.metric("word_mover", vectors={word: vector.tolist() for word, vector in word_vectors().items()})


CASES = [
    Search(
        "emd_line",
        "emd",
        lambda n: seeded().random((n, 32)),
        [
            lambda rows: flat_index(cumulative(rows), "L1", prepare=cumulative),
            partial(scipy_cdist, metric="cityblock", prepare=cumulative),
        ],
        (2_000, 20_000),
        queries=64,
        tolerance=1e-5,
    ),
    Search(
        "emd_tree",
        {"metric": "emd", "ground": {"metric": "hierarchy", "paths": PATHS}},
        baskets,
        [by_levels],
        (500, 5_000),
        queries=16,
    ),
    Search(
        "emd_plane",
        "emd",
        signatures,
        [partial(solver, masses=unzipped)],
        (300, 3_000),
        16,
        ("fit", "one", "batch", "join"),
    ),
    Search(
        "word_mover",
        word_mover,
        film_titles,
        [partial(solver, masses=word_masses)],
        (300, 3_000),
        queries=16,
        ways=("fit", "one", "batch", "join"),
    ),
]
