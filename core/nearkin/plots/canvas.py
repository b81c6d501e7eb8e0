"""What the pictures share: axes, colours, and text that stays text."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data.arrays import Floats
from nearkin.errors import NearkinError, require
from nearkin.results.display import cell_text
from nearkin.runtime.writing import whole_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For any text that comes from a user, in which dollar signs are not mathematics."""

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a3d9a", "#b5a600", "#8c564b", "#222222")
MAIN, ACCENT, FAINT, GRAY = COLORS[0], COLORS[5], "#dde3e8", "#9aa3ab"
MOST_NAMES = 50
"""More than this would not be legible along an axis."""


def axes(ax: Axes | None, width: float = 7.5, height: float = 4.8) -> Axes:
    """The axes given, or those of a new figure of this many inches."""
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def name_ticks(axis: Axis, names: Iterable[Any], places: Any = None, **style: Any) -> None:
    texts = [cell_text(name) for name in names]
    axis.set_ticks(np.arange(len(texts)) if places is None else places, texts, **LITERAL, **style)


def name_points(ax: Axes, points: Floats, names: Iterable[Any]) -> None:
    for point, name in zip(points, names, strict=True):
        ax.annotate(cell_text(name), point, (4, 4), textcoords="offset points", fontsize="small", **LITERAL)


def legend(ax: Axes, handles: list[Any], names: Iterable[Any]) -> None:
    """Beside the axes. Names are set afterwards, since matplotlib may hide one that starts with an underscore."""
    box = ax.legend(handles, [" "] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=cell_text(name), **LITERAL)


def height_for(bars: int) -> float:
    return 1.4 + 0.34 * bars


def save(ax: Axes, path: str | PathLike[str]) -> None:
    """Write a picture in the format that its name ends in, such as .png, .svg or .pdf, and close it."""
    figure: Any = ax.figure
    try:
        with whole_file(path, "the picture") as file:
            try:
                figure.savefig(file, format=Path(path).suffix[1:] or None, dpi=150)
            except ValueError as error:
                raise NearkinError(f"Cannot write the picture {path}: {error}") from None
    finally:
        require("matplotlib.pyplot", "plot").close(figure)
