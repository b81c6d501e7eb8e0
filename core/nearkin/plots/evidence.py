"""The picture of why a pair has its probability."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nearkin.plots import canvas
from nearkin.plots.fields import name_values
from nearkin.tasks import Weighing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 20
_SUREST = 1e-12


def waterfall(weighing: Weighing, *, ax: Axes | None = None) -> Axes:
    """From the odds of any two rows to those of this pair, a field at a time. Bars to the right speak for it."""
    clues = sorted(weighing.fields, key=lambda clue: -abs(clue.evidence))
    shown, rest = clues[:_MOST_BARS], clues[_MOST_BARS:]
    steps = [("any two rows", weighing.prior), *((clue.field, clue.evidence) for clue in shown)]
    if rest:
        steps.append((f"{len(rest)} more fields", sum(clue.evidence for clue in rest)))
    if weighing.note:
        final = np.clip(weighing.probability, _SUREST, 1 - _SUREST)
        steps.append(("other pairs", float(np.log(final / (1 - final))) - sum(size for _, size in steps)))
    names, sizes = zip(*steps, strict=True)
    ends = np.cumsum(sizes)

    ax = canvas.axes(ax, 10, canvas.height_for(len(steps) + 1))
    colors = [canvas.GRAY, *(canvas.MAIN if size >= 0 else canvas.ACCENT for size in sizes[1:]), canvas.GRAY]
    bars = ax.barh(range(len(steps) + 1), [*sizes, ends[-1]], left=[*(ends - sizes), 0], color=colors)
    ax.bar_label(bars, [f"{size:+.1f}" for size in (*sizes, ends[-1])], padding=4, fontsize="small")
    ax.vlines(ends, np.arange(len(steps)), np.arange(len(steps)) + 1, color=canvas.GRAY, linewidth=0.8)
    ax.axvline(0, color=canvas.GRAY, linewidth=0.8, linestyle=":")
    canvas.name_ticks(ax.yaxis, [*names, "this pair"])
    name_values(ax, [(clue.a, clue.b) for clue in shown], first=1)
    low, high = min(ends.min(), 0), max(ends.max(), 0)
    room = 0.1 * (high - low) + 0.1
    ax.set(title=f"Probability {weighing.probability:.4f}", xlabel="log-odds that they are one thing")
    ax.set(xlim=(low - room, high + room), ylim=(len(steps) + 0.6, -0.6))
    return ax
