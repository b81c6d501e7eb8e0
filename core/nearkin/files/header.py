"""Which row of a grid names the columns."""

import re
from itertools import chain, count, takewhile

import numpy as np

from nearkin.data.arrays import Ints
from nearkin.errors import brief
from nearkin.files.grid import VALUES, WORDS, Grid, kinds
from nearkin.files.numbers import UNIT
from nearkin.files.source import option

_REMARK = re.compile(r"(?s)#.*|.*:|sep=|```\w*|")
_CAPTION = re.compile(rf"(?s).*\?|[(\[{{].*[)\]}}]|{UNIT}|[%$€£¥]|(\S+ ){{2}}.*")
"""A question, a unit or a sentence."""
_PERIOD = re.compile(r"(19|20)\d\d(-\d\d){0,2}|\d\d?\W\d\d?\W\d{2,4}|\d+[-–]\d+|\d+\+")
_MOST_EXTRA_HEADERS, _ROWS_THAT_MAKE_A_RULE = 3, 10


def find_header(grid: Grid, kept: Ints, row_names: bool) -> tuple[int, list[str]]:
    """The header's row, or -1, and its cells. R may have written `row_names`, for which the header has none."""
    if grid.names:
        return -1, [" ".join(name.split()) for name in grid.names]
    file = grid.file
    rows = grid.head(kept := kept[grid.lines[kept] >= file.header] if file.header else kept)
    if file.header and file.header not in grid.lines[kept[:1]]:
        raise file.error(f"{grid.unit.title()} {file.header} is empty, so it cannot be the header. Count from 1.")
    if not rows:
        raise file.error("There is no table in it. Export it again.")
    if file.header == 0:
        return -1, [f"column_{at + 1}" for at in range(grid.cells.width)]
    head = kept[: len(rows)]
    if row_names and _lacks_one_name(grid, head, rows):
        return head[0], ["", *rows[0][:-1]]
    at = 0 if file.header else _below_the_title(grid, head, rows)
    names = rows[at] if rows[at][-1] else rows[at][: grid.widths()[head[at]]]
    return head[at], [" ".join(name.split()) for name in names]


def _lacks_one_name(grid: Grid, head: Ints, rows: list[list[str]]) -> bool:
    *names, last = rows[0]
    if last or not all(names) or not any(row[-1] for row in rows):
        return False
    titled = _names_values(rows[1:]) or (len(names) == 1 and " " in names[0])
    return not titled and set(grid.widths()[head[1:]]) == {grid.widths()[head[0]] + 1}


def _below_the_title(grid: Grid, head: Ints, rows: list[list[str]]) -> int:
    """The first row that is about as full as the table's rows, as a title or a remark is not."""
    counts = [sum(map(bool, row)) for row in rows]
    usual = sorted(counts)[len(rows) * 3 // 4 if len(rows) > 4 else len(rows) // 2]
    if usual == 1 < grid.cells.width and grid.widths()[head[0]] == 1 < grid.widths()[head[-1]]:
        usual = 2  # Most cells are gaps, but the rows still have more of them than the first line.
    remarks = [bool(_REMARK.fullmatch(next(filter(None, row), ""))) for row in rows]
    # A frame's index is saved under an empty name.
    full = [count >= usual or (not row[0] and all(row[1:])) for row, count in zip(rows, counts, strict=True)]
    at = next((at for at in range(len(rows)) if full[at] or (counts[at] > usual / 2 and not remarks[at])), 0)
    touching = at and head[at] == head[at - 1] + 1 and not remarks[at - 1]
    if touching and (counts[at - 1] > 1 or usual == 2) and not _names_values(rows[at:]):
        above, line = grid.lines[head[at - 1 : at + 1]].tolist()
        raise grid.file.error(
            f"The header may be {grid.unit} {above} or {line}. Give {option('header', line)} or --header {above}. "
            "For a single column, give --delimiter tab."
        )
    return at


def _names_values(rows: list[list[str]]) -> bool:
    """Whether the first row has a word above a column of values."""
    return any(kinds(cells[:1]) == WORDS and kinds(cells[1:]) == VALUES for cells in zip(*rows, strict=True))


def check_header(grid: Grid, at: int, names: list[str], kept: Ints) -> None:
    """Refuse a header that may be a record, and a first record that may be a second header."""
    columns = list(zip(*(rows := grid.head(kept)), strict=True))
    tops = [(name, cells[0]) for name, cells in zip(names, columns, strict=False) if kinds(cells) == VALUES]
    above, below = [name for name, _ in tops], [cell for _, cell in tops]
    valued = above and all(kinds([name]) == VALUES for name in above)
    if grid.file.header is None and valued and (_is_scale(below) or not _is_scale(above)):
        raise grid.file.error(
            f"The header looks like a row of values, such as {brief(above[0])}. If the file has no header, give "
            f"{option('header', 0)}. If it has, give --header {1 if grid.names else grid.lines[at]}."
        )
    wordy = len(list(takewhile(lambda row: kinds(row) <= WORDS, rows)))
    if grid.file.as_is or not wordy or len(rows) < 3:
        return
    few, many = wordy <= _MOST_EXTRA_HEADERS, len(rows) > _ROWS_THAT_MAKE_A_RULE
    captions = [
        first
        for first, *rest in columns
        if (few and kinds([first]) == WORDS and kinds(rest[wordy - 1 :]) == VALUES)
        or (first.endswith("?") and "?" not in "".join(rest))
    ]
    if len(captions) > 1 or (few and any(_CAPTION.fullmatch(cell) or (many and cell != "None") for cell in captions)):
        names_here = f"For its names, give --header {grid.lines[kept[0]]}"
        raise grid.doubt(kept[0], f"looks like a second header, with {brief(captions[0])}. {names_here}")


def _is_scale(cells: list[str]) -> bool:
    """Whether values would serve as names: years, dates or bands, or even steps such as 0, 1, 2."""
    if all(map(_PERIOD.fullmatch, cells)):
        return len(set(cells)) == len(cells) > 1
    if not all(re.fullmatch(r"\d{1,9}", cell) for cell in cells):
        return False
    steps = set(np.diff(list(map(int, cells))).tolist())
    return len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or cells[0] == "0")


def distinct_names(names: dict[int, str]) -> dict[str, int]:
    """Each column's position, under a name of its own."""
    taken, named, numbers = set(names.values()), dict[str, int](), dict[str, "count[int]"]()
    for at, name in names.items():
        if not name or name in named:
            stem = name or (f"column_{at + 1}" if named else "row")
            numbered = (f"{stem}_{number}" for number in numbers.setdefault(stem, count(2)))
            taken.add(name := next(new for new in chain([stem], numbered) if new not in taken))
        named[name] = at
    return named
