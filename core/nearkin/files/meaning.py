"""Decides what each column of text holds. A column with a typo stays text, for `Stack.infer` to report."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import polars as pl

from nearkin.errors import NearkinError, brief, unknown
from nearkin.files.column import GAP, STORED, Column, Reading, tidied
from nearkin.files.dates import DATE_CASTS, read_dates, whole_days
from nearkin.files.numbers import NUMBER_CASTS, read_numbers
from nearkin.files.source import File, option

_SAMPLE = 100
_TRUTHS = "true|false", "", pl.when(pl.first() == "true").then(True).when(pl.first() == "false").then(False)
_CASTS = [(re.compile(f"(?m)^(?:{sign})$"), mark, cast) for sign, mark, cast in [*NUMBER_CASTS, *DATE_CASTS, _TRUTHS]]
"""The spellings that polars casts: a cell that shows one, the mark that this proves, and the cast."""
_NO_WORD = re.compile(r"^\W*(\d|(?i:true|false|inf))|\d\d$|\d:\d")
"""What every number, date and truth has, and little else."""
_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-.,/:%"}
"""As East Asian keyboards type them."""
_PLACES = re.compile(r"(?i)country|countries|iso|nation|continent|region")


def interpret(file: File, columns: dict[str, pl.Series], place: Callable[[int], str]) -> dict[str, pl.Series]:
    """The columns with their types. `place` says where a row is in the file."""
    kept, id = {_named(file, name, columns) for name in file.text}, file.id and _named(file, file.id, columns)

    def place_and_id(row: int) -> str:
        return f"{place(row)} (id {brief(columns[id][row])})" if id else place(row)

    def read(name: str) -> tuple[Column, Reading]:
        cells = _without(columns[name], file.missing + [""] * (name in kept))
        column = Column(file, name, cells, place_and_id)
        if name in kept or name == id:
            return column, Reading({"": cells.str.strip_suffix(STORED) if name in kept else _as_ids(column)})
        return column, _read(column)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        readings = list(pool.map(read, [name for name, cells in columns.items() if cells.dtype == pl.String]))
    # One column's 12,5 or 31/01 settles another's 1,234 or 02/01.
    proven = {way for _, reading in readings if len(reading.ways) == 1 for way in reading.ways} - {""}
    proven |= {"." for cells in columns.values() if cells.dtype == pl.Float64}
    gaps, table = {mark for _, reading in readings for mark in reading.gaps} - {""}, dict(columns)
    for column, reading in readings:
        ways = reading.ways.keys()
        if len(likely := ways & proven or ways & {""} or ways) > 1:
            raise column.error(*reading.doubt)
        cells = reading.ways[min(likely)]
        table[column.name] = cells if column.name in {*kept, id} else _with_gaps(column, cells, gaps)
    return table


def _named(file: File, name: str, columns: dict[str, pl.Series]) -> str:
    alike = [name] if name in columns else [found for found in columns if found.casefold() == name.casefold()]
    if len(alike) != 1:
        raise file.error(str(unknown("column", name, columns)))
    return alike[0]


def _read(column: Column) -> Reading:
    """A sample suggests a cast. If some cell does not bear that out, the distinct values decide."""
    cells = column.cells
    sample = cells.drop_nulls().gather_every(1 + cells.count() // _SAMPLE).to_list()
    joined = "\n".join(sample)
    mark, cast = next(((mark, cast) for sign, mark, cast in _CASTS if sign.search(joined)), ("", None))
    if cast is not None and (not mark or column.file.decimal in (None, mark)):
        values = cells.to_frame().select(cast).to_series()
        others = (cells.filter(values.is_null()) if values.count() < cells.count() else cells[:0]).drop_nulls().unique()
        if all(map(GAP.match, others)):
            return Reading({mark: whole_days(values)}, gaps=list(others))
    sample = [cell for cell in map(str.strip, sample) if not GAP.match(cell)]
    if 4 * sum(bool(_NO_WORD.search(cell)) for cell in sample) < len(sample):
        return Reading({"": _as_text(column)})
    if sample and len(cells) > _SAMPLE**2:  # Addresses and keys have digits too, and are slow to rule out in full.
        with suppress(NearkinError):
            if not _by_distinct_values(replace(column, cells=pl.Series(sample))):
                return Reading({"": _as_text(column)})
    return _by_distinct_values(column) or Reading({"": _as_text(column)})


def _by_distinct_values(column: Column) -> Reading | None:
    distinct = (cells := column.cells).drop_nulls().unique(maintain_order=True)
    texts = tidied(distinct)
    gaps = texts.filter(texts.str.contains(GAP.pattern)).to_list()
    texts = _without(texts, gaps).str.replace_many(_FULL_WIDTH)
    if not texts.count():
        return Reading({"": cells.clear(len(cells))})
    if texts.str.contains("^(?i:true|false)$").all():
        reading: Reading | None = Reading({"": texts.str.to_lowercase() == "true"})
    else:
        reading = read_numbers(column, texts, distinct.str.ends_with(STORED)) or read_dates(column, texts)
    if not reading:
        return None
    ways = {way: cells.replace_strict(distinct, values, default=None) for way, values in reading.ways.items()}
    return Reading(ways, reading.doubt, gaps)


def _as_text(column: Column) -> pl.Series:
    """The cells tidied. Exports write ="0041" to keep a spreadsheet from making it 41."""
    cells = column.cells
    if not (column.file.odd_cells or (cells < "!").any() or cells.str.ends_with(" ").any()):
        return cells
    if (cells := tidied(cells)).str.starts_with('="').any():
        cells = cells.str.replace(r'^="([^"]*)"$', "${1}")
    return cells.set((cells == "").fill_null(False), None)


def _as_ids(column: Column) -> pl.Series:
    """Integers only where they would be written again in the same way."""
    integers = (cells := _as_text(column)).cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(cells) else cells


def _without(cells: pl.Series, marks: Sequence[str]) -> pl.Series:
    """The cells with gaps in place of these marks. A column of decimals spells the mark -999 as -999.0."""
    decimals = [mark + end for mark in marks if mark.lstrip("-").isdecimal() for end in (".0", ".00", ",0", ",00")]
    return cells.set(cells.str.strip_chars().is_in([*marks, *decimals]).fill_null(False), None) if marks else cells


def _with_gaps(column: Column, cells: pl.Series, gaps: set[str]) -> pl.Series:
    """What marks a gap among a file's numbers marks one among its labels too, unless it belongs with them."""
    if cells.dtype != pl.String or not (marks := {mark for mark in gaps if (cells == mark).any()}):
        return cells
    others = _without(cells, list(marks)).unique()
    if "NA" in marks and others.count() and others.str.contains("^[A-Z]{2}$").all():
        if not _PLACES.search(column.name):
            remedy = f"Give {option('text', column.name)} or {option('missing', 'NA')}."
            raise column.error("NA", f"may be a code like the others, or a gap as it is among the numbers. {remedy}")
        marks.remove("NA")  # Namibia, or North America.
    return _without(cells, list(marks - {"-"} if "+" in others else marks))
