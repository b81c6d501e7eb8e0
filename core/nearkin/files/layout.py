"""Finds the table among the rows of a CSV file or a sheet. Whatever it sets aside or pads, it reports."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TypeAlias

import polars as pl

from nearkin.data.cells import text
from nearkin.errors import brief
from nearkin.files.source import File, option
from nearkin.files.written import Written

Row: TypeAlias = tuple[int, list[Any]]
"""A line's number, and its cells."""

_ROWS_TO_FIND_A_HEADER = 100
_ROWS_PER_BATCH = 2_000
_REMARK = re.compile(r"#.*|.*:|sep=", re.DOTALL)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def to_columns(file: File, rows: Iterator[Row], typed: bool = False) -> list[Written]:
    """The columns below the header. Cells are text, unless they are `typed`."""
    rows = (row for row in rows if row[1] and (_is_filled(row[1][0]) or _filled(row[1])))
    header, rows = _split_header(file, rows)
    lines: list[int] = []
    rows_of_cells = _evened(file, _without_repeats(file, rows, header), len(header), lines)
    if typed:
        cells = list(zip(*rows_of_cells, strict=True)) or [()] * len(header)
        columns = [Written.of(name, column, lines) for name, column in zip(header, cells, strict=True)]
    else:
        # In batches, since Python's strings take many times the memory of polars's.
        series = [pl.Series(dtype=pl.String) for _ in header]
        while batch := list(islice(rows_of_cells, _ROWS_PER_BATCH)):
            for column, part in zip(series, zip(*batch, strict=True), strict=True):
                column.append(pl.Series(part, dtype=pl.String))
        columns = [Written(name, column.rechunk(), lines) for name, column in zip(header, series, strict=True)]
    return _named(file, columns)


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _filled(cells: Sequence[Any]) -> list[Any]:
    return list(filter(_is_filled, cells))


def _split_header(file: File, rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    if file.header:
        rows = (row for row in rows if row[0] >= (file.header or 0))
    first = list(islice(rows, _ROWS_TO_FIND_A_HEADER))
    if file.header and (not first or first[0][0] != file.header):
        raise file.error(f"Line {file.header} is empty, so it cannot be the header. Lines count from 1.")
    if not first:
        raise file.error("There is no table in it. Export it again.")
    if file.header == 0:
        return [f"column_{at + 1}" for at in range(max(len(cells) for _, cells in first))], chain(first, rows)
    at = 0 if file.header else _header_position([cells for _, cells in first])
    line, names = first[at]
    if at:
        file.warn(
            f"Took line {line} for the header, and passed over what is above it: {brief(_filled(first[0][1])[0])}. "
            f"To confirm or change that, give {option('header', line)}."
        )
    return [" ".join(text(name).split()) for name in names], chain(first[at + 1 :], rows)


def _header_position(rows: list[list[Any]]) -> int:
    """The first row that is about as full as the table's rows, as a title or a remark is not."""
    counts = [len(_filled(cells)) for cells in rows]
    usual = sorted(counts)[len(counts) * 3 // 4 if len(counts) > 4 else len(counts) // 2]
    if usual == 1 and 1 == len(rows[0]) < len(rows[-1]):
        usual = 2  # Most cells are gaps, but the rows still have more of them than the first line.
    for at, (cells, count) in enumerate(zip(rows, counts, strict=True)):
        # A frame's index is saved under an empty name.
        if count == usual - 1 == len(cells) - 1 and not _is_filled(cells[0]):
            return at
        if count >= usual or (count > usual / 2 and not _REMARK.fullmatch(text(_filled(cells)[0]).strip())):
            return at
    return 0


def _without_repeats(file: File, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    """Files that were joined end to end, and printed reports, have their header again among the rows."""
    repeats = []
    for row in rows:
        if row[1] == header and len(header) > 1:
            repeats.append(row[0])
        else:
            yield row
    if repeats:
        file.warn(f"Passed over the lines that repeat the header: {brief(repeats)}.")


def _evened(file: File, rows: Iterator[Row], width: int, lines: list[int]) -> Iterator[list[Any]]:
    """Rows as wide as the header. Each one's line is added to `lines`."""
    short: list[int] = []
    cells: list[Any] = []
    for line, cells in rows:
        if len(cells) != width:
            if _filled(cells[width:]):
                raise file.error(
                    f"Line {line} has {len(cells)} cells, and the header has {width}. Put quotes around cells that "
                    "hold the delimiter. If the header or the delimiter was mistaken, give --header or --delimiter."
                )
            if len(cells) < width:
                short.append(line)
            cells = [*cells, *[""] * width][:width]
        lines.append(line)
        yield cells
    if short:
        others = f", as {len(short) - 1:,} later ones have" if len(short) > 1 else ""
        file.warn(f"Line {short[0]} has fewer cells than the header{others}. The last columns are read as gaps there.")
    if cells and _TOTAL.fullmatch(first := text(_filled(cells)[0]).strip()):
        file.warn(
            f"Line {lines[-1]} starts with {brief(first)}. If it sums the others, delete it: it skews every range."
        )


def _named(file: File, columns: list[Written]) -> list[Written]:
    """Each column under a name of its own, without those that have neither a name nor a value."""
    taken = {column.name for column in columns}
    named: dict[str, Written] = {}
    for at, column in enumerate(columns):
        name = column.name
        if not name and not _has_values(column):
            continue
        if not name or name in named:
            stem = name or (f"column_{at + 1}" if named else "row")
            name = next(
                new for new in chain([stem], (f"{stem}_{n}" for n in range(2, len(taken) + 3))) if new not in taken
            )
            taken.add(name)
            if named:
                fault = f"repeats the name {brief(column.name)}" if column.name else "has no name"
                file.warn(f"Column {at + 1} {fault}, so it is called {brief(name)}.")
        named[name] = replace(column, name=name)
    return list(named.values())


def _has_values(column: Written) -> bool:
    return (column.cells.str.strip_chars() != "").any() or (column.stored is not None and column.stored.count() > 0)
