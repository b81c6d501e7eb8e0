"""Pictures of how the rows lie."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.plots import canvas
from nearkin.tasks import Clusters, TaskOptions, Thresholds, embed
from nearkin.tasks.classes import Classes
from nearkin.tasks.clustering.tree import linkage_tree
from nearkin.tasks.embedding import Method
from nearkin.tasks.groups import NOISE, members
from nearkin.tasks.space import Space

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_IN_A_HEAT_MAP = 500
_ROWS_IN_A_MAP = 1_000


def dendrogram(clusters: Clusters, *, ax: Axes | None = None) -> Axes:
    """The merges of a hierarchical clustering, in a colour per cluster. A large tree shows its last 50 branches."""
    from scipy.cluster import hierarchy

    tree, size = clusters.tree, len(clusters.labels)
    if tree is None or not len(tree):
        raise NearkinError("These clusters have no tree of merges. Use a hierarchical method, or draw plots.map.")
    colors = [canvas.COLORS[label % len(canvas.COLORS)] for label in clusters.labels]
    for step, child in enumerate(tree[:, 0].astype(int)):
        colors.append(colors[child] if step < size - clusters.n else canvas.GRAY)
    drawn = hierarchy.dendrogram(tree, canvas.MOST_NAMES, "lastp", no_plot=True, link_color_func=colors.__getitem__)
    leaves = drawn["leaves"]
    ax = canvas.axes(ax, height=1.6 + 0.17 * len(leaves))
    for places, heights, color in zip(drawn["icoord"], drawn["dcoord"], drawn["color_list"], strict=True):
        ax.plot(1 - np.array(heights), places, color=color, clip_on=False)
    # scipy sets the leaves 10 apart.
    places = 10 * np.arange(len(leaves)) + 5
    ax.scatter(np.ones(len(leaves)), places, 14, [colors[leaf] for leaf in leaves], clip_on=False, zorder=3)
    names = (clusters.ids[leaf] if leaf < size else f"({tree[leaf - size, 3]:,.0f} rows)" for leaf in leaves)
    canvas.name_ticks(ax.yaxis, names, places, fontsize="small")
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines["left"].set_visible(False)
    ax.set(title=clusters.summary, xlabel="similarity at the merge", ylim=(10 * len(leaves), 0))
    ax.set_xlim(1, 1 - 1.04 * max(tree[:, 2].max(), 0.01))
    return ax


def heatmap(index: Index, *, ax: Axes | None = None, **options: Unpack[TaskOptions]) -> Axes:
    """The matrix of scores, ordered so that alike rows are adjacent. A large table shows a sample of 500."""
    from scipy.cluster.hierarchy import leaves_list, optimal_leaf_ordering
    from scipy.spatial.distance import squareform

    whole = Space.of(index, options)
    space = whole.take(whole.sample(_ROWS_IN_A_HEAT_MAP))
    scores, order = space.matrix(), np.arange(len(space))
    if len(space) > 2:
        distances = space.as_distances(scores.copy())
        order = leaves_list(optimal_leaf_ordering(linkage_tree(distances, "average"), squareform(distances)))
    ax = canvas.axes(ax, 7.5, 6.5)
    ax.set_facecolor(canvas.FAINT)
    image = ax.imshow(scores[np.ix_(order, order)], cmap="viridis", vmax=1, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="similarity", shrink=0.8)
    names = space.index.ids[order] if len(space) <= canvas.MOST_NAMES else ()
    canvas.name_ticks(ax.xaxis, names, rotation=90, fontsize="small")
    canvas.name_ticks(ax.yaxis, names, fontsize="small")
    ax.set(title=f"Scores among {_rows(len(space), len(whole))}", xlabel="match", ylabel="query")
    return ax


def map(
    index: Index,
    labels: Any = None,
    method: Method = "mds",
    *,
    k: int = 10,
    ax: Axes | None = None,
    **options: Unpack[TaskOptions],
) -> Axes:
    """The rows as points, by `tasks.embed`. A large table shows a sample of 1,000.

    `labels` colours them: a label per row, a column's name, or the result of `nk.cluster`.
    """
    space = Space.of(index, options)
    classes = _classes(space, labels)
    rows = space.sample(_ROWS_IN_A_MAP)
    points, codes = embed(space.take(rows).index, method, k=k, **options), classes.codes[rows]
    ax = canvas.axes(ax, 7.5, 5.5)
    x, y = points.T
    area = float(np.clip(4_000 / len(rows), 8, 40))
    groups = members(codes)
    largest = np.argsort([-len(group) for group in groups], kind="stable")[: len(canvas.COLORS)]
    named = sorted(code for code in largest if len(groups[code]))
    handles, names = [], [classes.names[code] for code in named]
    for code, color in zip(named, canvas.COLORS, strict=False):
        handles.append(ax.scatter(x[groups[code]], y[groups[code]], area, color=color, linewidths=0, zorder=2))
    if (rest := ~np.isin(codes, named)).any():
        handles.append(ax.scatter(x[rest], y[rest], area, color=canvas.GRAY if named else canvas.MAIN, linewidths=0))
        names.append("other" if (codes[rest] >= 0).any() else "noise" if isinstance(labels, Clusters) else "no label")
    if named:
        canvas.legend(ax, handles, names)
    if len(rows) <= canvas.MOST_NAMES:
        canvas.name_points(ax, points, space.index.ids[rows])
    ax.set_aspect("equal", "datalim")
    ax.set(title=f"{method.upper()} map of {_rows(len(rows), len(space))}")
    return ax


def scores(guide: Thresholds, threshold: float | None = None, *, ax: Axes | None = None) -> Axes:
    """The histogram behind `tasks.thresholds`, with a line at `threshold`, or else at the one that it suggests."""
    ax = canvas.axes(ax, height=4)
    lowest = np.floor(guide.scores.min(initial=0.9) * 10) / 10
    ax.hist(guide.scores, bins=50, range=(lowest, 1), color=canvas.MAIN, log=bool(len(guide.scores)))
    if (line := guide.suggested if threshold is None else threshold) is not None:
        handle = ax.axvline(line, color=canvas.ACCENT, linestyle="--")
        canvas.legend(ax, [handle], [f"{'suggested' if threshold is None else 'threshold'} {line:g}"])
    ax.set(title="Scores of each row with its nearest", xlabel="score", ylabel="pairs")
    return ax


def _classes(space: Space, labels: Any) -> Classes:
    if isinstance(labels, Clusters):
        return Classes.read(space, np.where(labels.labels == NOISE, np.nan, labels.labels))
    return Classes.read(space, np.full(len(space), np.nan) if labels is None else labels)


def _rows(shown: int, total: int) -> str:
    return f"{total:,} rows" if shown == total else f"a sample of {shown:,} of {total:,} rows"
