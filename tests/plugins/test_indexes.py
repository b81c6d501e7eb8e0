"""The indexes and tables of nodes, texts and signatures, against the plain scan."""

import numpy as np
import pytest

import nearkin as nk

RNG = np.random.default_rng(0)
EDGES = np.column_stack([RNG.integers(1500, size=(2500, 2)), RNG.integers(4, size=2500)]).tolist()
GRAPH = [*EDGES, *([node] for node in range(1500))]
WORDS = ["".join(RNG.choice(list("abcdef"), RNG.integers(1, 9))) for _ in range(1500)]
SETS = [(RNG.zipf(1.3, RNG.integers(12)) % 900).tolist() for _ in range(1500)]
CASES = {
    "paths": ({"metric": "shortest_path", "edges": GRAPH}, list(range(1500))),
    "neighbours": ({"metric": "common_neighbors", "edges": GRAPH, "directed": True}, list(range(1500))),
    "edits": ({"metric": "levenshtein", "insert": 2}, WORDS),
    "trigrams": ({"metric": "tfidf", "tokens": "trigrams"}, WORDS),
    "signatures": ({"metric": "minhash", "permutations": 32}, SETS),
    "bags": ("bag_jaccard", [{item: 1 + item / 7 for item in items} for items in SETS]),
    "bags beyond float32": ("bag_jaccard", [{item: 10.0 ** (item % 99 - 50) for item in items} for items in SETS]),
}


@pytest.mark.parametrize("case", CASES)
def test_an_index_and_a_table_give_what_the_scan_does(case):
    spec, cells = CASES[case]
    index, queries = nk.Stack({"x": spec}).fit({"x": [*cells, None, cells[0]]}), {"x": cells[:24]}
    for options in ({"k": 6}, {"k": 6, "where": np.arange(1502) % 3 > 0}, {"k": 1502, "threshold": 0.5}):
        expected = index.top_k_many(queries, method="scan", **options)
        assert list(index.top_k_many(queries, method="shortlist", **options)) == list(expected)
    matrix = index.matrix(queries)
    np.testing.assert_array_equal(matrix[expected.query_rows, expected.rows], expected.scores)
    assert np.isnan(matrix[:, 1500]).all()


def test_histograms_read_alike_as_a_matrix_and_as_lists():
    counts = RNG.integers(3, size=(30, 9)) + np.eye(30, 9, dtype=int)
    matrices = (nk.Stack({"x": "emd"}).fit({"x": cells}).matrix() for cells in (counts, counts.tolist()))
    np.testing.assert_array_equal(*matrices)


def test_too_few_matches_are_filled_up_with_the_earliest_rows():
    index = nk.Stack({"x": "jaccard"}).fit({"x": [None, *([n // 2] for n in range(2, 3000))]})
    index.remove([2])
    found = index.top_k_many(of=[3, 2997], k=3, method="shortlist")
    assert found.ids.tolist() == [4, 1, 5, 2998, 1, 3]
    assert sum(stage.rows for stage in index.plan({"x": ["new"]}, k=3, method="shortlist").stages) < 20
