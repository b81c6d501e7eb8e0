"""Pictures of what each field does."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.plots import canvas
from nearkin.results.display import cell_text
from nearkin.results.explanation import Explanation
from nearkin.scoring.scoring import Scoring
from nearkin.stack.spec import StackSpec
from nearkin.tasks import Strangest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 30


def contributions(explanation: Explanation, *, ax: Axes | None = None) -> Axes:
    """What each field adds to a pair's score, beside its two values."""
    shown = _largest(np.array([reason.contribution for reason in explanation]), _MOST_BARS)
    reasons = [explanation.fields[place] for place in shown]
    ax = canvas.axes(ax, 9, canvas.height_for(len(reasons)))
    bars = ax.barh(range(len(reasons)), [reason.contribution for reason in reasons], color=canvas.MAIN)
    notes = [_note(reason.similarity, explanation.assumed.get(reason.field)) for reason in reasons]
    ax.bar_label(bars, notes, padding=4, fontsize="small", **canvas.LITERAL)
    canvas.name_ticks(ax.yaxis, [reason.field for reason in reasons])
    name_values(ax, [(reason.a, reason.b) for reason in reasons])
    score = "No evidence" if np.isnan(explanation.score) else f"Score {explanation.score:.3f}"
    _finish(ax, score + _of(len(shown), len(explanation), "fields"), "contribution", reasons[0].contribution)
    return ax


def weights(stack: StackSpec, *, ax: Axes | None = None) -> Axes:
    """Each field's share of a stack's weight."""
    names, known = [".".join(path) for path in stack.leaves()], Scoring.of(stack).shares
    shares = np.array([known.get(number, 0.0) for number in range(len(names))])
    shown = _largest(shares, _MOST_BARS)
    ax = canvas.axes(ax, height=canvas.height_for(len(shown)))
    bars = ax.barh(range(len(shown)), shares[shown], color=canvas.MAIN)
    ax.bar_label(bars, [f"{share:.1%}" for share in shares[shown]], padding=4, fontsize="small", **canvas.LITERAL)
    canvas.name_ticks(ax.yaxis, [names[place] for place in shown])
    _finish(ax, "Weights" + _of(len(shown), len(names), "fields"), "share of the weight", shares.max())
    return ax


def blame(strangest: Strangest, *, ax: Axes | None = None) -> Axes:
    """The strangest rows' scores, each divided among the fields that are to blame."""
    scores = strangest.scores[:_MOST_BARS]
    parts = strangest.blame[:_MOST_BARS] * scores[:, None]
    named = [field for field in _largest(parts.sum(axis=0), len(canvas.COLORS) - 1) if parts[:, field].any()]
    ax = canvas.axes(ax, height=canvas.height_for(max(len(scores), len(named))))
    rest = ax.barh(range(len(scores)), scores, color=canvas.GRAY)
    handles, names, left = [], [strangest.fields[field] for field in named], np.zeros(len(scores))
    for field, color in zip(named, canvas.COLORS, strict=False):
        handles.append(ax.barh(range(len(scores)), parts[:, field], left=left, color=color))
        left += parts[:, field]
    if not np.allclose(left, scores) or not named:
        handles, names = [*handles, rest], [*names, "other"]
    canvas.legend(ax, handles, names)
    canvas.name_ticks(ax.yaxis, strangest.ids[:_MOST_BARS])
    _finish(ax, "The strangest rows" + _of(len(scores), len(strangest), "rows"), "score", scores.max() / 1.15)
    return ax


def name_values(ax: Axes, pairs: list[tuple[object, object]], first: int = 0) -> None:
    """Write two values to the right of each bar, from the `first` on."""
    values, texts = ax.secondary_yaxis("right"), [f"{_short(a)}  |  {_short(b)}" for a, b in pairs]
    values.set_yticks(range(first, first + len(texts)), texts, fontsize="small", **canvas.LITERAL)
    values.spines["right"].set_visible(False)
    values.tick_params(length=0)


def _note(similarity: float, assumed: float | None) -> str:
    if assumed is not None:
        return f"a gap, taken as {assumed:.0%}"
    return "no evidence" if np.isnan(similarity) else f"{similarity:.0%} alike"


def _largest(sizes: Floats, count: int) -> Ints:
    return np.argsort(-sizes, kind="stable")[:count]


def _short(value: object) -> str:
    text = cell_text(value) or "(missing)"
    return text if len(text) <= 24 else text[:21] + "..."


def _of(shown: int, total: int, things: str) -> str:
    return f" (the first {shown} of {total:,} {things})" if shown < total else ""


def _finish(ax: Axes, title: str, measure: str, longest: float) -> None:
    """The first bar goes on top, and the longest leaves room for a note."""
    ax.set(title=title, xlabel=measure, xlim=(0, 1.22 * longest or 1), ylim=(len(ax.get_yticks()) - 0.4, -0.6))
