"""The picture of how two series line up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.contracts.abilities import Aligns
from nearkin.errors import NearkinError, brief
from nearkin.index.index import Index
from nearkin.plots import canvas
from nearkin.results.display import cell_text
from nearkin.tasks.cells import able_field, cell_of
from nearkin.tasks.space import snapshot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINKS = 150


def alignment(
    index: Index, a: Any, b: Any, field: str | None = None, *, channel: int = 0, ax: Axes | None = None
) -> Axes:
    """One channel of two rows' series, one above the other, with lines between the points that are matched.

    `a` and `b` are ids or records. `field` names the series, if the stack has several.
    """
    index = snapshot(index)
    chosen, metric = able_field(index, Aligns, field, "series that are aligned")  # type: ignore[type-abstract]
    first, second, path = metric.align(cell_of(index, a, chosen), cell_of(index, b, chosen))
    if channel not in range(first.shape[1]):
        raise NearkinError(f"`channel` is a number from 0 to {first.shape[1] - 1}, not {brief(channel)}.")
    upper, lower = first[:, channel], second[:, channel]
    drop = lower.max() - upper.min() + (0.4 * max(np.ptp(upper), np.ptp(lower)) or 1)
    lower = lower - drop
    ax = canvas.axes(ax, 9, 4)
    i, j = path[:: len(path) // _MOST_LINKS + 1].T
    ax.plot(np.array([i, j]), np.array([upper[i], lower[j]]), color=canvas.GRAY, linewidth=0.6)
    lines = [ax.plot(series, color=color)[0] for series, color in ((upper, canvas.MAIN), (lower, canvas.ACCENT))]
    canvas.legend(ax, lines, ["record" if hasattr(row, "keys") else row for row in (a, b)])
    similarity = index.explain(a, b)[chosen.name].similarity
    ax.set_title(
        cell_text(chosen.name) + ("" if np.isnan(similarity) else f": {similarity:.0%} alike"), **canvas.LITERAL
    )
    ax.spines["left"].set_visible(False)
    ax.set(xlabel="point", yticks=[])
    return ax
