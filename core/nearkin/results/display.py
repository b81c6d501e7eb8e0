"""Small tables as text and as HTML. Users' values stay text in both."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_WIDEST_CELL = 40


def printable(text: str) -> str:
    """Text with its control characters written as escapes, so that a terminal shows them and obeys none."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def cell_text(value: Any) -> str:
    """A value in a few characters; a gap is blank."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    text = printable("" if value is None else str(value))
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."


def score_text(score: float) -> str:
    return "" if score != score else f"{score:.4f}"


class Tabular:
    """A result that prints as a table and renders in notebooks."""

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        """The header, the rows to show, and a caption."""
        raise NotImplementedError

    def __repr__(self) -> str:
        header, rows, caption = self._display()
        lines = [[cell_text(cell) for cell in row] for row in (header, *rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*text, printable(caption)] if caption else text)

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Sequence[Any]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell_text(cell))}</{tag}>' for cell in cells)}</tr>"

        header, rows, caption = self._display()
        body = "".join(line("td", row) for row in rows)
        head = f"<caption>{html.escape(caption)}</caption><thead>{line('th', header)}</thead>"
        return f"<table>{head}<tbody>{body}</tbody></table>"
