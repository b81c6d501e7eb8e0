"""Time series of one length, with a band of a tenth of it or with none."""

from functools import partial

import numpy as np
from dtaidistance import dtw
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.spatial.distance import cdist

from benchmarks.data import walks
from benchmarks.speed.peer import Peer, each, pruning
from benchmarks.speed.racing import Search

POINTS, RADIUS, EPSILON, WINDOW = 128, 12, 0.5, 16


def outside(query, series, radius):
    """How far each point of each series is from the query's envelope."""
    high, low = (extreme(query, 2 * radius + 1, mode="nearest") for extreme in (maximum_filter1d, minimum_filter1d))
    beyond = np.clip(series, low, high)
    return np.subtract(series, beyond, out=beyond)


def lb_keogh(query, series, radius):
    """With LB_Kim at the two ends, which every warping pairs."""
    beyond = outside(query, series, radius)
    beyond[:, [0, -1]] = series[:, [0, -1]] - query[[0, -1]]
    return np.sqrt(np.einsum("ij,ij->i", beyond, beyond))


def warped(query, series, radius, limit=np.inf):
    """dtaidistance's C, which gives up beyond the limit. Its window counts the diagonal too."""
    both, most = np.vstack([query, series]), None if limit == np.inf else limit * (1 + 1e-9)
    block = ((0, 1), (1, len(both)))
    return np.array(
        dtw.distance_matrix_fast(both, block, compact=True, window=radius + 1, max_dist=most, parallel=False)
    )


def warping(rows, radius=RADIUS):
    return pruning(
        "LB_Keogh and dtaidistance",
        lambda query: -lb_keogh(query, rows, radius),
        lambda query, some, bar: -warped(query, rows[some], radius, -bar),
        batch=64,
        step=1,
    )


def common(rows):
    def lengths(query, some, bar):
        """The usual table, for all the series at once."""
        columns, table = np.ascontiguousarray(rows[some].T), np.zeros((len(query) + 1, len(some)), np.int16)
        for i, point in enumerate(query):
            low, high = max(i - RADIUS, 0), min(i + RADIUS + 1, len(query))
            paired = table[low:high] + (np.abs(columns[low:high] - point) <= EPSILON)
            table[low + 1 : high + 1] = np.maximum.accumulate(np.maximum(paired, table[low + 1 : high + 1]))
        return table[-1] / len(query)

    def bounds(query):
        return (np.abs(outside(query, rows, RADIUS)) <= EPSILON).mean(axis=1)

    return pruning("an envelope and numpy", bounds, lengths, batch=512)


def by_windows(rows):
    windows = np.ascontiguousarray(rows.reshape(len(rows), -1, WINDOW).swapaxes(0, 1))

    def scores(query):
        pairs = zip(query.reshape(-1, 1, WINDOW), windows, strict=True)
        return sum(1 / (1 + cdist(mine, theirs)[0]) for mine, theirs in pairs) / len(windows)

    return Peer("scipy cdist", each(scores), step=4)


def series(name, peer, **options):
    return Search(name, {"metric": name, **options}, partial(walks, points=POINTS), [peer], (500, 10_000), queries=16)


CASES = [
    series("dtw", warping, window=RADIUS),
    Search("dtw_free", "dtw", partial(walks, points=POINTS), [partial(warping, radius=POINTS)], (300, 3_000), 8),
    series("lcss", common, window=RADIUS, epsilon=EPSILON),
    series("windowed", by_windows, size=WINDOW, base={"metric": "euclidean", "scale": 1}),
]
