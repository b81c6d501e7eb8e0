"""Text for people to read. Whatever a table holds is shown, and never obeyed as markup or terminal codes."""

import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeVar

from rich.cells import cell_len, set_cell_size

from nearkin.results.display import printable
from nearkin.runtime.progress import ProgressBar

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")

_GAP = "  "
_ROWS_PER_PAGE = 50
_NARROWEST_CUT = 8


def tell(message: str) -> None:
    """One line on standard error, where it stays out of the results."""
    print(printable(" ".join(line.strip() for line in message.splitlines())), file=sys.stderr)


def show(text: str, style: str = "") -> None:
    """Lines on standard output."""
    from rich.text import Text

    _console().print(Text("\n".join(map(printable, text.splitlines())), style))


def _console() -> "Console":
    from rich.console import Console  # Output for programs need not wait for it.

    return Console(soft_wrap=True)


class Bar(ProgressBar):
    """A progress bar that can share the screen with results."""

    def during(self, results: Iterator[T]) -> Generator[T, None, None]:
        """Show while results are worked out. If they go to the same screen, make way while each is printed."""
        if not sys.stdout.isatty():
            with self:
                yield from results
            return
        while True:
            with self:
                result = next(results, None)
            if result is None:
                return
            yield result


@dataclass(frozen=True)
class Strip:
    """One column of a table for the screen, as printable text."""

    heading: str
    cells: Sequence[str]
    numeric: bool = False

    @property
    def width(self) -> int:
        return max(map(cell_len, {self.heading, *self.cells}))

    def cut(self, width: int) -> Self:
        def shortened(text: str) -> str:
            return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."

        width = max(width, _NARROWEST_CUT)
        return type(self)(shortened(self.heading), [shortened(cell) for cell in self.cells], self.numeric)

    def padded(self) -> list[str]:
        """The heading and the cells, all of one width."""
        width, texts = self.width, [self.heading, *self.cells]
        spaces = {text: " " * (width - cell_len(text)) for text in set(texts)}
        return [spaces[text] + text if self.numeric else text + spaces[text] for text in texts]


def room_beside(strips: Iterable[Strip]) -> int:
    """How much of a line these columns leave free."""
    return _console().width - len(_GAP.join(" " * strip.width for strip in strips))


def show_table(strips: Sequence[Strip], keys: int = 1) -> None:
    """Print columns side by side. Those that do not fit go on below, beside the first `keys` again."""
    from rich.text import Text

    console = _console()
    panels = [[strip.padded() for strip in panel] for panel in _panels(strips, keys, console.width)]
    count = len(strips[0].cells)
    page = _ROWS_PER_PAGE if len(panels) > 1 else count
    for start in range(0, max(count, 1), max(page, 1)):
        for number, panel in enumerate(panels):
            if start or number:
                print()
            console.print(Text(_GAP.join(column[0] for column in panel).rstrip(), "bold"))
            rows = zip(*(column[1 + start : 1 + start + page] for column in panel), strict=True)
            sys.stdout.write("".join(_GAP.join(row).rstrip() + "\n" for row in rows))


def _panels(strips: Sequence[Strip], keys: int, width: int) -> Iterator[list[Strip]]:
    leading = [strip.cut(width // (keys + 1)) for strip in strips[:keys]]
    room = width - sum(strip.width + len(_GAP) for strip in leading)
    panel: list[Strip] = []
    used = 0
    for strip in (strip.cut(room) for strip in strips[keys:]):
        if panel and used + strip.width > room:
            yield [*leading, *panel]
            panel, used = [], 0
        panel.append(strip)
        used += strip.width + len(_GAP)
    yield [*leading, *panel]
