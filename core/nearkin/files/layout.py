"""Finds the table in a grid. What is surely no record is passed over, and what may not be one is refused."""

import re

import numpy as np
import polars as pl

from nearkin.data.arrays import Mask
from nearkin.files.grid import WORDS, Grid, kinds
from nearkin.files.header import check_header, distinct_names, find_header
from nearkin.files.numbers import last_is_sum
from nearkin.files.written import Written

_FOOTNOTE = re.compile(r"(?is)#[ #].*|```|\(\d+ rows?( affected)?\)|(source|notes?|generated|exported)\b.*:.*")
_TOTAL = re.compile(
    r"(?is)(?:(?:grand )?total(?:e?s|e)?|totaal|sum(?:me|a)?|gesamt(?:summe)?|итого|合[計计])"
    r"\b\W*(.*)|(all\b.*|overall)"
)
"""Its groups hold what makes a label less sure: Total Recall is a film."""
_LAST_ROWS = 3


def columns_in(grid: Grid, row_names: bool = False) -> list[Written]:
    file, lines, unit = grid.file, grid.lines, grid.unit
    kept = ~grid.equal_to([""] * grid.cells.width)
    if file.skip:
        kept &= ~np.isin(lines, file.skip)
    at, names = find_header(grid, kept, row_names)
    kept[: at + 1] = False
    _refuse_long_rows(grid, kept, len(names))
    if not file.as_is and len(names) > 1:
        if at >= 0:  # Files that were joined end to end have their header again.
            kept &= ~grid.equal_to(grid.row(at))
        _drop_notes(grid, kept, len(names))
        _refuse_shifted_rows(grid, kept, max((at + 1 for at, name in enumerate(names) if name), default=1))
        _drop_total(grid, kept)
    check_header(grid, at, names, grid.head(kept))

    def records(frame: pl.DataFrame) -> list[pl.Series]:
        return (frame[at + 1 :] if kept[at + 1 :].all() else frame.filter(kept)).get_columns()

    cells = records(grid.cells)
    stored = [None] * len(cells) if grid.stored is None else records(grid.stored)
    used = {at: name for at, name in enumerate(names) if name or _filled(cells[at]).any()}
    return [
        Written(name, cells[position], lambda row: f"{unit} {lines[kept][row]}", stored[position])
        for name, position in distinct_names(used).items()
    ]


def is_ordinary(table: pl.DataFrame) -> bool:
    """Whether the first and last rows are surely records, and no totals or notes."""
    ends = (table.row(at) for at in range(-min(_LAST_ROWS, len(table)), 1))
    *_, last, _ = rows = [["" if cell is None else str(cell).strip() for cell in row] for row in ends]
    return bool(last[0]) and any(last[1:]) and not any(_TOTAL.fullmatch(cell) for row in rows for cell in row)


def _filled(cells: pl.Series) -> Mask:
    return (cells.str.strip_chars() != "").fill_null(False).to_numpy()


def _refuse_long_rows(grid: Grid, kept: Mask, width: int) -> None:
    beyond = [_filled(cells) & kept for cells in grid.cells.get_columns()[width:] if cells.count()]
    if rows := [filled.argmax() for filled in beyond if filled.any()]:
        raise grid.file.error(
            f"Line {grid.lines[min(rows)]} has {grid.widths()[min(rows)]} cells, and the header has {width}. Put "
            "quotes around cells that hold the delimiter, or give --header, --delimiter or --skip."
        )


def _drop_notes(grid: Grid, kept: Mask, width: int) -> None:
    for row in np.flatnonzero(kept)[::-1]:
        first, *others = grid.row(row)
        if any(others) or not _FOOTNOTE.fullmatch(first):
            if not any(others) and " " in first and width > 2 and not any(grid.row(row - 1)):
                raise grid.doubt(row, "stands apart, like a note")
            return
        kept[row] = False


def _refuse_shifted_rows(grid: Grid, kept: Mask, width: int) -> None:
    """Some programs leave out the gaps at the end of a row. A cell lost anywhere else moves the later ones."""
    if not (kept & grid.cells[:, width - 1].is_null().to_numpy()).any():
        return
    widths = grid.widths()[: len(kept)]
    short, full = grid.head(kept & (widths < width)), kept & (widths >= width)
    usual = [kinds(cells) for cells in zip(*map(grid.row, grid.head(full)), strict=True)] or [set()] * width
    for row in short:
        own = [kinds([cell]) for cell in grid.row(row)[: widths[row]]]
        misfit = any(column and not cell <= column for cell, column in zip(own, usual, strict=False))
        cut_off = 1 in (len(short), len(own)) and not full[short[0] :].any()
        if misfit or cut_off or (len(short) == 1 and own[-1] <= usual[len(own)]):
            raise grid.doubt(row, f"has {len(own)} of the header's {width} cells")


def _drop_total(grid: Grid, kept: Mask) -> None:
    """A row at either end that sums the others, under that name or none. A firm called Total stays."""
    rows = np.flatnonzero(kept)
    for place in [*range(max(len(rows) - _LAST_ROWS, 2), len(rows)), 0] if len(rows) > 2 else ():
        row, others = rows[place], rows[:place] if place else rows[1:]
        cells, beside = grid.row(row), grid.row(others[-1])
        at, label = next(((at, found) for at, cell in enumerate(cells) if (found := _TOTAL.fullmatch(cell))), (0, None))
        if not label and (cells[0] or not beside[0] or place < max(len(rows) - 1, 3)):
            continue
        # Numbers before the label only count the rows.
        numeric = [column for column in range(at + 1, len(cells)) if re.match(r"\W*\d", cells[column])]
        sums = [last_is_sum(grid.cells[np.r_[others, row], column]) for column in numeric]
        sure = label and not any(label.groups())
        if sums and sum(sums) >= len(sums) / (2 if sure else 1):
            if row < rows[-1] and place:
                raise grid.doubt(rows[place + 1], "is below the total")
            kept[row] = False
            return
        unlabelled = kinds(cell for cell, own in zip(beside, cells, strict=True) if not own) >= WORDS
        if sure and sums and (any(sums) or unlabelled):
            raise grid.doubt(row, "is called a total, but is not the sum of the others")
