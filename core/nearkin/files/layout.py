"""Finds the table in a grid. What is surely no record is passed over, and what may not be one is refused."""

import re
from itertools import pairwise

import numpy as np
import polars as pl

from nearkin.data.arrays import Ints
from nearkin.files.grid import WORDS, Grid, kinds
from nearkin.files.header import check_header, distinct_names, find_header
from nearkin.files.meaning import interpret
from nearkin.files.numbers import last_is_sum

_FOOTNOTE = re.compile(r"(?is)#[ #].*|```|\(\d+ rows?( affected)?\)|(source|notes?|generated|exported)\b.*:.*")
_TOTAL = re.compile(
    r"(?is)^(?:(?:(?:grand |sub-?|sous-)?total(?:e?s|e)?|totaal|(?:zwischen)?sum(?:me|a)?|gesamt(?:summe)?|итого"
    r"|[合小][計计])\b\W*(.*)|(all\b.*|overall|.* (?:sub)?total))$"
)
"""Its groups hold what makes a label less sure: Total Recall is a film."""
_LAST_ROWS, _MOST_SUBTOTALS_TRIED = 3, 10


def table_in(grid: Grid, row_names: bool = False) -> dict[str, pl.Series]:
    file, kept = grid.file, grid.unlike(np.arange(len(grid.cells)), [""] * grid.cells.width)
    kept = kept[~np.isin(grid.lines[kept], file.skip)] if file.skip else kept
    header, names = find_header(grid, kept, row_names)
    kept = kept[np.searchsorted(kept, header, "right") :]
    _refuse_long_rows(grid, kept, len(names))
    if not file.as_is and len(names) > 1:
        if header >= 0:  # Files that were joined end to end have their header again.
            kept = grid.unlike(kept, grid.row(header))
        kept = _without_notes(grid, kept, len(names))
        _refuse_shifted_rows(grid, kept, max((at + 1 for at, name in enumerate(names) if name), default=1))
        _refuse_subtotals(grid, kept)
        kept = _without_total(grid, kept)
    check_header(grid, header, names, kept)
    unbroken = len(kept) and kept[-1] - kept[0] < len(kept)
    cells = (grid.cells.slice(kept[0], len(kept)) if unbroken else grid.cells[kept]).get_columns()
    used = {at: name for at, name in enumerate(names) if name or _filled(cells[at]).any()}
    columns = {name: cells[at] for name, at in distinct_names(used).items()}
    return interpret(file, columns, lambda row: f"{grid.unit} {grid.lines[kept[row]]}")


def _filled(cells: pl.Series) -> pl.Series:
    return (cells.cast(pl.String).str.strip_chars() != "").fill_null(False)


def _refuse_long_rows(grid: Grid, kept: Ints, width: int) -> None:
    beyond = (_filled(cells[kept]) for cells in grid.cells.get_columns()[width:] if cells.count())
    if rows := [kept[filled.arg_true()[0]] for filled in beyond if filled.any()]:
        raise grid.file.error(
            f"Line {grid.lines[min(rows)]} has {grid.widths()[min(rows)]} cells, and the header has {width}. Put "
            "quotes around cells that hold the delimiter, or give --header, --delimiter or --skip."
        )


def _without_notes(grid: Grid, kept: Ints, width: int) -> Ints:
    while len(kept) and not any((last := grid.row(kept[-1]))[1:]):
        if not _FOOTNOTE.fullmatch(last[0]):
            if " " in last[0] and width > 2 and not any(grid.row(kept[-1] - 1)):
                raise grid.doubt(kept[-1], "stands apart, like a note")
            break
        kept = kept[:-1]
    return kept


def _refuse_shifted_rows(grid: Grid, kept: Ints, width: int) -> None:
    """Some programs leave out the gaps at the end of a row. A cell lost anywhere else moves the later ones."""
    if not grid.cells[:, width - 1].has_nulls():
        return
    widths = grid.widths()[kept]
    short, full = kept[widths < width], kept[widths >= width]
    usual = [kinds(cells) for cells in zip(*grid.head(full), strict=True)] or [set()] * width
    for row, cells in zip(short, grid.head(short), strict=False):
        own = [kinds([cell]) for cell in cells[: grid.widths()[row]]]
        misfit = any(column and not cell <= column for cell, column in zip(own, usual, strict=False))
        cut_off = 1 in (len(short), len(own)) and not (full > short[0]).any()
        if misfit or cut_off or (len(short) == 1 and own[-1] <= usual[len(own)]):
            raise grid.doubt(row, f"has {len(own)} of the header's {width} cells")


def _sums(grid: Grid, row: int, others: Ints) -> list[bool]:
    """Whether each number of a row is the sum of the others. Those before its label only count the rows."""
    cells = grid.row(row)
    label = next((at for at, cell in enumerate(cells) if _TOTAL.match(cell)), 0)
    numeric = [at for at in range(label + 1, len(cells)) if re.match(r"\W*\d", cells[at])]
    return [last_is_sum(grid.cells[np.r_[others, row], at].cast(pl.String)) for at in numeric]


def _refuse_subtotals(grid: Grid, kept: Ints) -> None:
    """A table with subtotals ends with one, or with a total, so no other needs searching."""
    if any(_TOTAL.match(cell) for row in grid.head(kept[-_LAST_ROWS:]) for cell in row):
        labelled = pl.any_horizontal(pl.all().cast(pl.String).str.strip_chars().str.contains(_TOTAL.pattern))
        places = grid.cells[kept].select(labelled).to_series().arg_true().to_list()
        for since, place in pairwise([-1, *places[:-1][:_MOST_SUBTOTALS_TRIED]]):
            if (sums := _sums(grid, kept[place], kept[since + 1 : place])) and all(sums):
                raise grid.doubt(kept[place], f"is a subtotal, one of {len(places):,} rows that are called totals")


def _without_total(grid: Grid, kept: Ints) -> Ints:
    """A row at either end that sums the others, under that name or none. A firm called Total stays."""
    for place in [*range(max(len(kept) - _LAST_ROWS, 2), len(kept)), 0] if len(kept) > 2 else ():
        row, others = kept[place], kept[:place] if place else kept[1:]
        cells, beside = grid.row(row), grid.row(others[-1])
        label = next(filter(None, map(_TOTAL.match, cells)), None)
        nameless = not cells[0] and beside[0] and place >= max(len(kept) - 1, 3)
        if not (label or nameless) or not (sums := _sums(grid, row, others)):
            continue
        sure = label and not any(label.groups())
        if sum(sums) >= len(sums) / (2 if sure else 1):
            if 0 < place < len(kept) - 1:
                raise grid.doubt(kept[place + 1], "is below the total")
            return others
        if sure and (any(sums) or kinds(cell for cell, own in zip(beside, cells, strict=True) if not own) >= WORDS):
            raise grid.doubt(row, "is called a total, but is not the sum of the others")
    return kept
