"""Decides what each column of text holds. A column with a typo stays text, for `Stack.infer` to report."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import polars as pl

from nearkin.errors import brief, unknown
from nearkin.files.dates import Dates, quick_dates, to_dates
from nearkin.files.numbers import Numbers, quick_numbers, to_numbers
from nearkin.files.source import File, option
from nearkin.files.written import GAP, Written, tidied

_SAMPLE, _ROWS_WORTH_THREADS = 1000, 50_000
_NO_WORD = r"^\W*(\d|(?i:true|false|inf))|\d\d$|\d:\d"
"""What every number, date and truth has, and little else."""
_GUARDED = r'^="([^"]*)"$'
"""How exports keep a spreadsheet from turning 0041 into 41."""
_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-.,/:%"}
"""As East Asian keyboards type them."""
_PLACES = re.compile(r"(?i)country|countries|iso|nation|continent|region")


@dataclass
class _Reading:
    """What a column shows by itself. Its numbers or dates may be `pending` on what the other columns show."""

    column: Written
    values: pl.Series
    """The column's cells, or while it is pending, the distinct ones that were written as text."""
    gaps: list[str] = field(default_factory=list)
    hint: str | None = None
    """The decimal mark or the order of dates that it proves."""
    pending: Numbers | Dates | None = None


def interpret(file: File, columns: list[Written], expect_commas: bool = False) -> dict[str, pl.Series]:
    names = [column.name for column in columns]
    kept, id = {_column_named(file, name, names) for name in file.text}, file.id and _column_named(file, file.id, names)
    if id:
        ids, place = columns[names.index(id)].cells, columns[0].place
        columns = [replace(column, place=lambda row: f"{place(row)} (id {brief(ids[row])})") for column in columns]

    def read(column: Written) -> _Reading:
        if column.cells.dtype != pl.String:
            return _Reading(column, column.cells)
        if file.missing:
            column = replace(column, cells=_without(column.cells, file.missing, column.cells.str.strip_chars()))
        if column.name in kept:
            return _Reading(column, _without(column.cells, [""], column.cells.str.strip_chars()))
        return _Reading(column, _as_ids(column.cells)) if column.name == id else _examined(file, column)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        each = pool.map if any(len(column.cells) > _ROWS_WORTH_THREADS for column in columns) else map
        readings = list(each(read, columns))
        # One column's 12,5 or 31/01 settles another's 1,234 or 02/01.
        hints = {reading.hint for reading in readings if reading.hint}
        values = list(each(lambda reading: _settled(file, reading, hints, expect_commas), readings))
    gaps = {mark for reading in readings for mark in reading.gaps} - {""}
    return {
        column.name: cells if column.name in kept or column.name == id else _labels(file, column, cells, gaps)
        for column, cells in zip(columns, values, strict=True)
    }


def _column_named(file: File, name: str, names: list[str]) -> str:
    alike = [found for found in names if found.casefold() == name.casefold()]
    if name not in names and len(alike) != 1:
        raise file.error(str(unknown("column", name, names)))
    return name if name in names else alike[0]


def _without(cells: pl.Series, marks: Sequence[str], keys: pl.Series | None = None) -> pl.Series:
    """The cells with gaps where they, or else their `keys`, are among these marks."""
    # A column of decimals spells the mark -999 as -999.0.
    decimals = [mark + end for mark in marks if mark.lstrip("-").isdecimal() for end in (".0", ".00", ",0", ",00")]
    found = (cells if keys is None else keys).is_in([*marks, *decimals])
    return cells.set(found.fill_null(False), None) if found.any() else cells


def _as_ids(cells: pl.Series) -> pl.Series:
    """Integers only where they would be written again in the same way."""
    cells = _unguarded(_without(cells.str.strip_chars(), [""]))
    integers = cells.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(cells) else cells


def _unguarded(cells: pl.Series) -> pl.Series:
    return _without(cells.str.replace(_GUARDED, "${1}"), [""]) if cells.str.starts_with('="').any() else cells


def _examined(file: File, column: Written) -> _Reading:
    """A sample suggests how to cast a column. If some cell does not bear that out, its distinct values decide."""
    cells = column.cells
    sample = cells.drop_nulls().gather_every(1 + cells.count() // _SAMPLE).str.strip_chars()
    sample = sample.filter(~sample.str.contains(GAP))
    if len(sample) and 4 * sample.str.contains(_NO_WORD).sum() < len(sample):
        return _Reading(column, _as_text(column))
    values, mark = quick_numbers(file, column, sample)
    if (values := quick_dates(cells, sample) if values is None else values) is not None:
        others = cells.filter(values.is_null() & cells.is_not_null()).unique()
        if others.str.contains(GAP).all():
            return _Reading(column, values, others.to_list(), mark)

    parts = (cells.clear(), cells) if column.stored is None else map(cells.filter, (column.stored, ~column.stored))
    stored, distinct = (part.drop_nulls().unique(maintain_order=True) for part in parts)
    texts = tidied(distinct)
    gaps = texts.filter(texts.str.contains(GAP)).to_list()
    texts = _without(texts, gaps).str.replace_many(_FULL_WIDTH)
    if not texts.count() + len(stored):
        return _Reading(column, cells.clear(len(cells)))
    if not len(stored) and texts.str.contains("^(?i:true|false)$").all():
        return _Reading(column, cells.replace_strict(distinct, texts.str.to_lowercase() == "true", default=None), gaps)
    if pending := Numbers.of(file, column, texts, stored) or Dates.of(file, column, texts, len(stored)):
        return _Reading(column, distinct, gaps, pending.hint, pending)
    return _Reading(column, _as_text(column))


def _as_text(column: Written) -> pl.Series:
    cells = column.cells
    if column.tidy:
        return _unguarded(_without(cells, [""]))
    few = len(cells) > _SAMPLE and cells.to_frame().select(pl.first().approx_n_unique()).item() < len(cells) / 10
    values = cells.unique() if few else cells
    clean = _unguarded(_without(tidied(values), [""]))
    return clean if not few else cells if clean.equals(values) else cells.replace(values, clean)


def _settled(file: File, reading: _Reading, hints: set[str], expect_commas: bool) -> pl.Series:
    column, pending = reading.column, reading.pending
    if pending is None:
        return reading.values
    plain = pending.plain(file, hints, expect_commas) if isinstance(pending, Numbers) else pending.plain(file, hints)
    both = plain if column.stored is None else pl.concat([plain, column.cells.set(~column.stored, None)])
    typed = to_numbers(both) if isinstance(pending, Numbers) else to_dates(both)
    values = column.cells.replace_strict(reading.values, typed[: len(plain)], default=None, return_dtype=typed.dtype)
    return values if column.stored is None else typed[len(plain) :].zip_with(column.stored, values)


def _labels(file: File, column: Written, cells: pl.Series, gaps: set[str]) -> pl.Series:
    """What marks a gap among a file's numbers marks one among its labels too, unless it belongs with them."""
    if cells.dtype != pl.String or not (marks := {mark for mark in gaps if (cells == mark).any()}):
        return cells
    others = _without(cells, list(marks)).unique()
    if "NA" in marks and others.count() and others.str.contains("^[A-Z]{2}$").all():
        if not _PLACES.search(column.name):
            raise file.error(
                f"{column.locate('NA')} may be a code like the others there, or a gap as it is among the numbers. "
                f"Give {option('text', column.name)} or {option('missing', 'NA')}."
            )
        marks.remove("NA")  # Namibia, or North America.
    return _without(cells, list(marks - {"-"} if "+" in others else marks))
