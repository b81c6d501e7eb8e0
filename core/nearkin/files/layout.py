"""Finds the table in the grid of a CSV file or a sheet: its header, its records and its names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, count, takewhile
from typing import Literal

import numpy as np
import polars as pl

from nearkin.data.arrays import Ints, Mask
from nearkin.errors import NearkinError, brief
from nearkin.files.numbers import UNIT, last_is_sum
from nearkin.files.source import File, option
from nearkin.files.written import GAP, Written

_HEAD_ROWS, _HEAD_CELLS = 100, 20_000
_VALUE = re.compile(r"\W*\d[\d\WeETZ]*|.{,30}\d:\d\d.{,20}|(\d\d?\W\w{3,9}|\w{3,9} \d\d?\w*,)\W\d{2,4}")
"""Roughly a number or a date."""
_REMARK = re.compile(r"#.*|.*:|sep=|```\w*", re.DOTALL)
_FOOTNOTE = re.compile(r"(?is)#[ #].*|```|\(\d+ rows?( affected)?\)|(source|notes?|generated|exported)\b.*:.*")
_CAPTION = re.compile(rf"(?s).*\?|[(\[{{].*[)\]}}]|{UNIT}|%|(\S+ ){{2}}.*")
_TOTAL = re.compile(r"(?i)((grand )?total(s|e|es)?|totaal|sum(me|a)?|gesamt(summe)?|итого|合計|合计)\W*")


@dataclass
class Grid:
    file: File
    cells: pl.DataFrame
    lines: Ints
    """The number of the line, or of the sheet's row, on which each row starts."""
    unit: Literal["line", "row"]
    widths: Callable[[], Ints]
    """How many cells each row has in the file. That is slow to count, and seldom needed."""
    stored: pl.DataFrame | None = None
    """Which cells were stored as numbers."""

    def columns(self, row_names: bool = False) -> list[Written]:
        """The table's columns. R may have written `row_names`, for which its header has no cell."""
        kept = ~self._equal_to([""] * self.cells.width)
        if self.file.skip:
            kept &= ~np.isin(self.lines, self.file.skip)
        rows = np.flatnonzero(kept)
        head = rows[: min(_HEAD_ROWS, 5 + _HEAD_CELLS // max(self.cells.width, 1))]
        at, names = self._header(rows, head, row_names)
        kept[: at + 1] = False
        if len(names) > 1 and at >= 0:  # Files that were joined end to end have their header again.
            kept &= ~self._equal_to(self._row(at))
        self._drop_footnotes(kept, len(names))
        self._check_widths(kept, names)
        if not self.file.as_is:
            self._check_first_rows(at, names, np.flatnonzero(kept)[: len(head)])
            self._drop_total(kept)

        def records(frame: pl.DataFrame) -> list[pl.Series]:
            return (frame[at + 1 :] if kept[at + 1 :].all() else frame.filter(kept)).get_columns()

        cells, lines, unit = records(self.cells), self.lines, self.unit
        stored = [None] * len(cells) if self.stored is None else records(self.stored)
        return [
            Written(name, cells[position], lambda row: f"{unit} {lines[kept][row]}", stored[position])
            for name, position in _named(names, cells).items()
        ]

    def _row(self, row: int) -> list[str]:
        return [(cell or "").strip() for cell in self.cells.row(row)]

    def _equal_to(self, row: list[str]) -> Mask:
        equal = np.zeros(len(self.cells), bool)
        # A quick look at one column leaves few rows to compare in full.
        first, wanted = self.cells.to_series(), row[0]
        rows = (
            (first.str.starts_with(wanted) if wanted else (first < "!") | (first > "~"))
            .fill_null(not wanted)
            .arg_true()
        )
        for column, cell in zip(self.cells, row, strict=True):
            if len(rows):
                rows = rows.filter(column[rows].str.strip_chars().fill_null("") == cell)
        equal[rows.to_numpy()] = True
        return equal

    def _doubt(self, row: int, what: str, keeping: str) -> NearkinError:
        line = int(self.lines[row])
        return self.file.error(
            f"{self.unit.title()} {line} {what}. To leave it out, give {option('skip', line)}. "
            f"To {keeping}, give {option('as_is', True)}."
        )

    def _header(self, rows: Ints, head: Ints, row_names: bool) -> tuple[int, list[str]]:
        """The header's row, or -1, and its names."""
        file = self.file
        if file.header and not len(head := rows[self.lines[rows] >= file.header][: len(head)]) * (
            file.header in self.lines[head]
        ):
            raise file.error(f"{self.unit.title()} {file.header} is empty, so it cannot be the header. Count from 1.")
        if not len(head):
            raise file.error("There is no table in it. Export it again.")
        if file.header == 0:
            return -1, [f"column_{at + 1}" for at in range(self.cells.width)]
        first = [self._row(row) for row in head]
        if row_names and not first[0][-1] and all(first[0][:-1]) and any(row[-1] for row in first[1:]):
            (width, *others), lone = self.widths()[head], len(first[0]) == 2 and self.cells.row(head[0])[0].count(" ")
            if set(others) == {width + 1} and not lone and not _looks_like_names(first[1:]):
                return head[0], ["", *first[0][:-1]]
        at = 0 if file.header else self._header_position(first, head)
        width = len(first[at]) if first[at][-1] else self.widths()[head[at]]
        return head[at], [" ".join(name.split()) for name in first[at][:width]]

    def _header_position(self, first: list[list[str]], head: Ints) -> int:
        """The first row that is about as full as the table's rows, as a title or a remark is not."""
        filled = [[cell for cell in row if cell] for row in first]
        usual = sorted(map(len, filled))[len(first) * 3 // 4 if len(first) > 4 else len(first) // 2]
        if usual == 1 < self.cells.width and len(filled[0]) == 1 == self.widths()[head[0]] < self.widths()[head[-1]]:
            usual = 2  # Most cells are gaps, but the rows still have more of them than the first line.
        at = next(
            at
            for at, cells in enumerate([*filled, [""] * usual])
            # A frame's index is saved under an empty name.
            if len(cells) >= usual - (at == len(first) or (not first[at][0] and all(first[at][1:])))
            or (len(cells) > usual / 2 and not _REMARK.fullmatch(cells[0]))
        ) % len(first)
        if at and head[at] == head[at - 1] + 1 and not _REMARK.fullmatch("".join(filled[at - 1][:1])):  # noqa: SIM102
            if (len(filled[at - 1]) > 1 or usual == 2) and not _looks_like_names(first[at:]):
                above, line = map(int, self.lines[head[at - 1 : at + 1]])
                raise self.file.error(
                    f"The header may be {self.unit} {above} or {line}. Give {option('header', line)} or --header "
                    f"{above}. For a single column, give --delimiter tab."
                )
        return at

    def _drop_footnotes(self, kept: Mask, width: int) -> None:
        for row in np.flatnonzero(kept)[:-_HEAD_ROWS:-1] if width > 1 and not self.file.as_is else ():
            first, *others = self._row(row)
            if not any(others) and _FOOTNOTE.fullmatch(first):
                kept[row] = False
            elif not any(others) and " " in first and width > 2 and not any(self._row(row - 1)):
                raise self._doubt(row, "stands apart, like a note", "take it for a record")
            else:
                return

    def _check_widths(self, kept: Mask, names: list[str]) -> None:
        width = len(names)
        for column in self.cells.get_columns()[width:]:
            for row in np.flatnonzero(kept & (column.str.strip_chars() != "").fill_null(False).to_numpy())[:1]:
                raise self.file.error(
                    f"Line {self.lines[row]} has {self.widths()[row]} cells, and the header has {width}. Put quotes "
                    "around cells that hold the delimiter, or give --header, --delimiter or --skip."
                )
        while width > 1 and not names[width - 1]:
            width -= 1
        if self.file.as_is or not (kept & self.cells[:, width - 1].is_null().to_numpy()).any():
            return
        widths = self.widths()[: len(kept)]
        short, full = np.flatnonzero(kept & (widths < width)), np.flatnonzero(kept & (widths >= width))
        kinds = [_kinds(cells) for cells in self.cells[full[:_HEAD_ROWS]]] if len(short) else []
        # Some programs leave out the gaps at the end of a row. A cell lost anywhere else moves the later ones.
        for row in short[:_HEAD_ROWS]:
            own = [_kinds([cell]) for cell in self._row(row)[: widths[row]]]
            fits = all(cell <= column or not column for cell, column in zip(own, kinds, strict=False))
            trailing = short[0] > full.max(initial=0) and 1 in (len(short), len(own))
            if not fits or trailing or (len(short) == 1 and own[-1] <= kinds[len(own)]):
                raise self._doubt(row, f"has {len(own)} of the header's {width} cells", "take its last ones for gaps")

    def _check_first_rows(self, at: int, names: list[str], head: Ints) -> None:
        """Refuse a header that may be a record, and a record that may be a second header."""
        columns = [[(cell or "").strip() for cell in cells] for cells in self.cells[head]][: len(names)]
        over_values = [name for name, cells in zip(names, columns, strict=True) if _kinds(cells) == {"value"}]
        if self.file.header is None and over_values and all(map(_VALUE.fullmatch, over_values)):  # noqa: SIM102
            if not _is_scale(over_values) or _is_scale([cells[0] for cells in columns if _kinds(cells) == {"value"}]):
                raise self.file.error(
                    f"The header looks like a row of values, such as {brief(over_values[0])}. If the file has no "
                    f"header, give {option('header', 0)}. If it has, give --header {self.lines[at]}."
                )
        wordy = sum(1 for _ in takewhile(lambda row: "value" not in _kinds(row), zip(*columns, strict=True)))
        captions = [
            cells[0]
            for cells in columns
            if len(cells) > 2 and _kinds(cells[:1]) == {"word"}
            if (0 < wordy <= 3 and _kinds(cells[wordy:]) == {"value"})
            or (cells[0].endswith("?") and len(names) > 1 and not any("?" in cell for cell in cells[1:]) and wordy)
        ]
        if len(captions) > 1 or (wordy <= 3 and any(map(_CAPTION.fullmatch, captions))):
            what = f"looks like a second header, with {brief(captions[0])}. For its names, give --header"
            raise self._doubt(head[0], f"{what} {self.lines[head[0]]}", "take it for a record")

    def _drop_total(self, kept: Mask) -> None:
        """A first or last row that is called a total, and is one. A firm called Total stays."""
        rows = np.flatnonzero(kept)
        for row, others in ((rows[-1], rows[:-1]), (rows[0], rows[1:])) if len(rows) > 2 else ():
            cells, above = self._row(row), self._row(others[-1])
            named = any(map(_TOTAL.fullmatch, cells))
            if not named and (cells[0] or not above[0] or row == rows[0] or len(rows) < 4):
                continue
            numeric = [column for column, cell in zip(self.cells, cells, strict=True) if _VALUE.match(cell)]
            sums = [last_is_sum(column[np.r_[others, row]]) for column in numeric]
            if any(sums) and (named or all(sums)):
                kept[row] = False
                return
            if (
                named
                and sums
                and any(_kinds([one]) == {"word"} for one, own in zip(above, cells, strict=True) if not own)
            ):
                raise self._doubt(row, "is called a total, but is not the sum of the others", "take it for a record")


def is_ordinary(table: pl.DataFrame) -> bool:
    """Whether the first and last rows are surely records, and no totals or notes."""
    first, *others = last = table.row(-1)
    total = any(_TOTAL.fullmatch(str(cell).strip()) for cell in (*table.row(0), *last))
    return not total and first is not None and bool(str(first).strip()) and any(cell is not None for cell in others)


def _kinds(cells: Sequence[str | None] | pl.Series) -> set[str]:
    """Whether there are values (numbers and dates) among the cells, and whether there are words."""
    filled = (cell.strip() for cell in cells if cell and not re.match(GAP, cell.strip()))
    return {"value" if _VALUE.fullmatch(cell) else "word" for cell in filled}


def _looks_like_names(rows: list[list[str]]) -> bool:
    """Whether the first row has a word above a column of values."""
    return any((_kinds(cells[:1]), _kinds(cells[1:])) == ({"word"}, {"value"}) for cells in zip(*rows, strict=True))


def _is_scale(names: list[str]) -> bool:
    """Whether values would serve as names: years or dates in order, or even steps such as 0, 1, 2."""
    if all(re.fullmatch(r"(19|20)\d\d(-\d\d){0,2}|\d\d?\W\d\d?\W\d{2,4}|\d+[-–]\d+|\d+\+", name) for name in names):
        return len(set(names)) == len(names) > 1
    steps = set(np.diff([int(name) for name in names if re.fullmatch(r"\d{1,9}", name)] or [0]).tolist())
    return len(steps) == 1 and min(steps) > 0 and all(map(str.isdecimal, names)) and (len(names) > 2 or names[0] == "0")


def _named(names: list[str], cells: list[pl.Series]) -> dict[str, int]:
    """Each column's position under a name of its own, without those that have neither a name nor a value."""
    taken, named = set(names), dict[str, int]()
    suffixes: dict[str, count[int]] = {}
    for at, name in enumerate(names):
        if not name and not (cells[at].str.strip_chars() != "").any():
            continue
        if not name or name in named:
            stem = name or (f"column_{at + 1}" if named else "row")
            numbered = (f"{stem}_{number}" for number in suffixes.setdefault(stem, count(2)))
            taken.add(name := next(new for new in chain([stem], numbered) if new not in taken))
        named[name] = at
    return named
