"""Decides what each column of text holds. A column with a typo stays text, for `Stack.infer` to report."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nearkin.errors import brief, unknown
from nearkin.files.dates import Dates, to_dates
from nearkin.files.numbers import Numbers, to_numbers
from nearkin.files.source import File, option
from nearkin.files.written import Written

_GAP = r"^((?i:n/?a|n\.a\.|nan|nat|null|<na>)|\\N|[-–—]+|[?.]|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))$"
"""What marks a gap among numbers and dates. "None" is not here: it is a value."""
_TRUTH = r"^(?i:true|false)$"
_WITH_UNIT = r"^(\p{Sc} ?[0-9][0-9.,]*|-?[0-9][0-9.,]*\s?[\p{Sc}\p{L}°/²³]{1,5})$"
_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-.,/:%"}
"""As East Asian keyboards type them."""
_DATA = re.compile(r"[-+]?\d[-\d.,/: ]*")


def to_frame(file: File, written: list[Written], expect_commas: bool = False) -> pl.DataFrame:
    names = [column.name for column in written]
    kept, id = {_column_named(file, name, names) for name in file.text}, file.id and _column_named(file, file.id, names)
    done: dict[str, pl.Series] = {}
    numbers: list[Numbers] = []
    dates: list[Dates] = []
    gaps: dict[str, list[str]] = {}
    for column in written:
        name = column.name
        if column.cells.dtype != pl.String:
            done[name] = column.cells
            continue
        column = _without(column, file.missing, strip=name not in kept)
        if name in kept or name == id:
            cells = _merged(column, column.cells)
            done[name] = cells if name in kept else _as_ids(cells)
        else:
            done[name] = _merged(column, column.cells).str.replace_all("\u00a0", " ", literal=True)
            gaps[name] = column.cells.filter(column.cells.str.contains(_GAP)).unique(maintain_order=True).to_list()
            column = _without(column, gaps[name]) if gaps[name] else column
            column = replace(column, cells=column.cells.str.replace_many(_FULL_WIDTH))
            cells = _merged(column, column.cells)
            if (found := _evident(cells)) is not None:
                done[name] = found
            elif candidate := Numbers.of(file, column, cells.count()):
                numbers.append(candidate)
            elif dated := Dates.of(column, cells.count(), file.dates):
                dates.append(dated)
            else:
                _check_units(file, name, cells)

    # One column's 12,5 or 31/01 settles another's 1,234 or 02/01.
    marks, orders = {found.mark for found in numbers}, {found.order for found in dates}
    for candidate in numbers:
        cells = _merged(candidate.column, candidate.plain(file, marks, expect_commas))
        done[candidate.column.name] = to_numbers(cells)
    for dated in dates:
        cells = _merged(dated.column, dated.plain(file, orders))
        done[dated.column.name] = cells if (found := to_dates(cells)) is None else found
    frame = pl.DataFrame(done)
    _check_gaps(file, frame, gaps)
    _check_header(file, frame)
    return frame


def _column_named(file: File, name: str, names: list[str]) -> str:
    alike = [found for found in names if found.casefold() == name.casefold()]
    if name not in names and len(alike) != 1:
        raise file.error(str(unknown("column", name, names)))
    return name if name in names else alike[0]


def _without(column: Written, marks: Sequence[str], strip: bool = False) -> Written:
    """The column with gaps for blanks and for these marks."""
    # A column of decimals spells the mark -999 as -999.0.
    decimals = (mark + end for mark in marks if mark.lstrip("-").isdecimal() for end in (".0", ".00", ",0", ",00"))
    gaps = ["", *marks, *decimals]

    def cleared(cells: pl.Series) -> pl.Series:
        stripped = cells.str.strip_chars()
        return (stripped if strip else cells).set(stripped.is_in(gaps).fill_null(False), None)

    return replace(
        column, cells=cleared(column.cells), stored=None if column.stored is None else cleared(column.stored)
    )


def _merged(column: Written, cells: pl.Series) -> pl.Series:
    return cells if column.stored is None else cells.fill_null(column.stored)


def _as_ids(cells: pl.Series) -> pl.Series:
    """Integers only where they would be written again in the same way."""
    integers = cells.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(cells) else cells


def _evident(cells: pl.Series) -> pl.Series | None:
    """The column, if it is empty or holds only what has a single spelling."""
    if not cells.count():
        return cells
    if cells.str.contains(r"^-?(0|[1-9][0-9]{0,17})$").all():
        return cells.cast(pl.Int64)
    if cells.str.contains(_TRUTH).all():
        return cells.str.to_lowercase() == "true"
    return to_dates(cells)


def _check_units(file: File, name: str, cells: pl.Series) -> None:
    if cells.str.contains(_WITH_UNIT).all() and cells.n_unique() > max(2, min(12, cells.count() / 2)):
        units = cells.drop_nulls().str.replace_all(r"[-0-9.,\s]", "")
        if units.n_unique() == 1 or units.str.contains(r"\p{Sc}").all():
            file.warn(
                f"Column {brief(name)} has units in its cells, as in {brief(cells.drop_nulls()[0])}, so it is text. "
                f"Remove them to compare numbers, or confirm with {option('text', name)}."
            )


def _check_gaps(file: File, frame: pl.DataFrame, gaps: dict[str, list[str]]) -> None:
    """NA among labels may be Namibia, so it stays. That deserves a word if it is a gap elsewhere in the file."""
    used = {mark for name, marks in gaps.items() if frame[name].dtype != pl.String for mark in marks}
    for name, marks in gaps.items():
        if doubtful := [
            mark for mark in marks if mark in used and frame[name].dtype == pl.String and mark in frame[name]
        ]:
            file.warn(
                f"{brief(doubtful[0])} is a gap among numbers, but stays a label in column {brief(name)}. "
                f"If it is a gap there too, give {option('missing', doubtful[0])}."
            )
            used -= set(doubtful)


def _check_header(file: File, frame: pl.DataFrame) -> None:
    names = [name for name, dtype in frame.schema.items() if dtype.is_numeric() or dtype.is_temporal()]
    if file.header is None and names and all(_DATA.fullmatch(name.partition("_")[0]) for name in names):
        file.warn(
            f"The header looks like a row of values, such as {brief(names[0])}. "
            f"If the file has no header, give {option('header', 0)}."
        )
