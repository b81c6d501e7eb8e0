"""Wrote 0_1_plugins.db.xz and 0_1_plugins.json.xz, when run with release 0.1.0. Never write them again.

It holds the metrics that have since been given other encodings or other arithmetic: alone, under `isomap` and `snn`,
which keep their encodings, and as the parents of another package's metrics.
"""

import json
import lzma
import sys
import tempfile
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import numpy as np

import nearkin as nk
from nearkin.registry import Registry, catalog

PLUGIN = """
import nearkin as nk
from nearkin_plugins.distributions import Emd

class Heir(Emd):
    name = "heir"

class Versioned(Emd):
    name = "versioned"
    version = 7

@nk.hookimpl
def nearkin_metrics():
    return [Heir, Versioned]
"""
NAMES = [f"item{n}" for n in range(12)]
TREE = {"metric": "hierarchy", "paths": [[f"d{n % 2}", f"g{n % 4}", name] for n, name in enumerate(NAMES)]}


def scores_of(index):
    """Between some of the rows, and for each of those as a record."""
    rows, cells = index.ids.tolist()[-6:], list(index.corpus.table.columns["x"])[-6:]
    return [[index.similarity(a, b) for b in rows] for a in [*rows, *({"x": cell} for cell in cells)]]


def write(db):
    rng, scores = np.random.default_rng(0), {}
    histograms = rng.integers(3, size=(70, 10)).tolist()  # Over 64 rows, the default scale comes of a sample.
    plane = [[[rng.normal(size=2).tolist(), rng.random()] for _ in range(3)] for _ in range(14)]
    baskets = [{str(name): int(rng.integers(1, 4)) for name in rng.choice(NAMES[:-1], 3)} for _ in range(13)]
    baskets.append({NAMES[-1]: 1, NAMES[0]: 2})
    texts = [" ".join(rng.choice(NAMES, 6)) for _ in range(14)]
    fields = {
        "line": ({"metric": "emd"}, histograms),
        "partial": ({"metric": "emd", "partial": True}, histograms[:14]),
        "plane": ({"metric": "emd"}, plane),
        "tree": ({"metric": "emd", "ground": TREE}, baskets),
        "heir": ({"metric": "heir"}, histograms[:14]),
        "versioned": ({"metric": "versioned", "ground": "nominal"}, baskets),
        "words": ({"metric": "word_mover", "vectors": {name: rng.normal(size=5).tolist() for name in NAMES}}, texts),
    }
    for name, (base, cells) in fields.items():
        for shape in (None, "isomap", "snn"):
            metric = {"metric": shape, "k": 4, "base": base} if shape else base
            index = nk.Stack({"x": metric}).fit({"x": cells[:-1]}).add({"x": cells[-1:]}).remove(0)
            db.save_index(title := f"{shape or 'plain'}_{name}", index)
            scores[title] = scores_of(index)
    return scores


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, folder)
        Path(folder, "heirs.py").write_text(PLUGIN)
        catalog._registry = Registry([*entry_points(group="nearkin"), EntryPoint("heirs", "heirs", "nearkin")])
        scores, here = write(nk.connect(Path(folder, "team.db"))), Path(__file__).parent
        (here / "0_1_plugins.db.xz").write_bytes(lzma.compress(Path(folder, "team.db").read_bytes()))
    (here / "0_1_plugins.json.xz").write_bytes(lzma.compress(json.dumps(scores).encode()))
