"""Kernels give the same results as plain Python and compiled, and small jobs get the first."""

import subprocess
import sys

import numpy as np
import pytest

import nearkin as nk
from nearkin_plugins.common import deferred
from nearkin_plugins.graphs import features
from tests.plugins.test_graphs import random_graphs
from tests.samples.nodes import EDGES, NODES
from tests.samples.sets import RATINGS

GRAPHS = random_graphs(8)
CASES = {
    "wl_kernel": ({}, GRAPHS),
    "shortest_path_kernel": ({}, GRAPHS),
    "substructure": ({"size": 4}, GRAPHS),
    "random_walk_kernel": ({}, GRAPHS),
    "shortest_path": ({"edges": EDGES}, NODES),
    "pagerank": ({"edges": EDGES}, NODES),
    "isomap": ({"k": 2}, [[n * n % 7, n / 3] for n in range(12)]),
    "bag_jaccard": ({}, RATINGS),
}


@pytest.mark.parametrize("name", CASES)
def test_compiling_changes_no_score(name, monkeypatch):
    (options, cells), found = CASES[name], []
    monkeypatch.setattr(features, "_KEYS_AT_ONCE", 20)  # Some graphs then need more room, and others share it.
    for compiled in (False, True):
        monkeypatch.setattr(deferred, "kernels_pay", lambda _, compiled=compiled: compiled)
        field = nk.Stack({"x": nk.metric(name, **options)}).fit({"x": cells}).corpus.fields[0]
        metric, values = field.metric, field.values
        pairs = metric.similarity_pairs(values, values[np.arange(len(values))[::-1]])
        found.append([metric.similarity_many(values[1], values).tolist(), pairs is None or pairs.tolist()])
    assert found[0] == found[1]


def test_small_jobs_load_no_numba():
    code = """
import sys, nearkin as nk
ring = lambda size: {"node_labels": ["C"] * size, "edges": [[n, (n + 1) % size] for n in range(size)]}
for name in ("wl_kernel", "shortest_path_kernel", "substructure"):
    nk.Stack({"x": name}).fit({"x": [ring(3 + n % 9) for n in range(100)]}).top_k(0)
nk.metric("random_walk_kernel").similarity(ring(9), ring(12))
nk.Stack({"x": {"metric": "shortest_path", "edges": ring(100)["edges"]}}).fit({"x": range(100)}).top_k(0)
nk.Stack({"x": "minhash"}).fit({"x": [[n, n // 2] for n in range(100)]}).matrix()
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
