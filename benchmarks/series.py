"""Nearest neighbours under dynamic time warping, against dtaidistance's parallel C."""

from pathlib import Path

import numpy as np
from dtaidistance import dtw

import nearkin as nk
from benchmarks.harness import duration, heading, note, public_data, report, timed

RADIUS = 30
PUBLISHED_ERRORS = 94


def load(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(next(folder.glob(f"OSULeaf_{part}.csv*")), delimiter=",", skiprows=1)
    return table[:, 0], np.ascontiguousarray(table[:, 1:])


def ours(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    index = nk.Stack({"outline": nk.metric("dtw", window=RADIUS)}).fit({"outline": train})
    return index.top_k_many({"outline": test}, k=1).ids


def theirs(train: np.ndarray, test: np.ndarray, use_pruning: bool) -> np.ndarray:
    both = np.concatenate([test, train])
    block = ((0, len(test)), (len(test), len(both)))
    # Its window counts the diagonal too.
    distances = dtw.distance_matrix_fast(both, block, compact=True, window=RADIUS + 1, use_pruning=use_pruning)
    return np.reshape(distances, (len(test), len(train))).argmin(axis=1)


def main() -> None:
    heading(f"DTW 1-NN on OSULeaf at radius {RADIUS}: 242 queries, 200 series, 427 points")
    if (folder := public_data("ucr")) is None:
        return
    (train_labels, train), (test_labels, test) = load(folder, "TRAIN"), load(folder, "TEST")
    whole = timed(lambda: ours(train, test), repeats=5)
    plain, pruned = (timed(lambda p=pruning: theirs(train, test, p), repeats=2) for pruning in (False, True))
    assert np.array_equal(whole.answer, plain.answer)
    assert (train_labels[whole.answer] != test_labels).sum() == PUBLISHED_ERRORS
    note("nearkin, fit and search", duration(whole.seconds))
    note("dtaidistance", duration(plain.seconds))
    note("dtaidistance, with pruning", duration(pruned.seconds))
    report("times faster than the better of them", min(plain.seconds, pruned.seconds) / whole.seconds, at_least=10)
