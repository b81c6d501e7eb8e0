"""One reader for each format. All but Parquet yield cells as they are written, for `meaning` to interpret."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import polars as pl

from nearkin.contracts.errors import NearkinError, brief, unknown
from nearkin.tables.files.layout import Row, to_columns
from nearkin.tables.files.meaning import to_frame
from nearkin.tables.files.source import File, option
from nearkin.tables.files.written import Written

_WORKBOOKS = (".xlsx", ".xlsm")
_DELIMITERS = [",", ";", "\t", "|"]
_SNIFFED_CHARACTERS = 100_000
_SNIFFED_LINES = 20
_QUOTED = re.compile(r'(?<![^,;\t|\n ])("[^"]*")+')
_SPACE = re.compile(r"\s*")


def read_file(file: File) -> pl.DataFrame:
    content = file.content()
    if not content or content.isspace():
        raise file.error("The file is empty. Export it again.")
    if file.suffix in (".parquet", ".pq") or content[:4] == content[-4:] == b"PAR1":
        return _parquet(file, content)
    if file.suffix in _WORKBOOKS or content.startswith(b"PK\x03\x04"):
        return to_frame(file, to_columns(file, _sheet_rows(file, content), typed=True))
    text = file.decode(content)
    if file.suffix in (".jsonl", ".ndjson", ".json") or text.startswith('{"'):
        return _json_lines(file, text)
    delimiter = _delimiter(file, text)
    # Semicolons are what spreadsheets use where the comma is the decimal mark.
    return to_frame(file, to_columns(file, _csv_rows(file, text, delimiter)), expect_commas=delimiter == ";")


def _parquet(file: File, content: bytes) -> pl.DataFrame:
    try:
        return pl.read_parquet(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise file.error(f"This is not a whole Parquet file ({error}). Export it again.") from None


def _delimiter(file: File, text: str) -> str:
    if file.delimiter is not None:
        delimiter = "\t" if file.delimiter in ("tab", "\\t") else file.delimiter
        if not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n':
            raise NearkinError(f"`delimiter` is one character, or 'tab', not {brief(delimiter)}.")
        return delimiter
    # Cells such as a|b|c mislead the sniffer, so it sees no quoted text, and chooses among the marks on most lines.
    lines = [line for line in _QUOTED.sub("x", text[:_SNIFFED_CHARACTERS]).split("\n") if line][:_SNIFFED_LINES]
    counts = {mark: sum(mark in line for line in lines) for mark in _DELIMITERS}
    likely = [mark for mark, count in counts.items() if count == max(counts.values())]
    if len(likely) == 1 and counts[likely[0]] == len(lines):
        return likely[0]  # There is no choice to make, and the sniffer takes a sixth of a second to import.
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("\n".join(lines), likely)
    if dialect is None:
        raise file.error(f"It is unclear what parts the cells. Say so, as with {option('delimiter', ';')}.")
    return dialect.delimiter or "\0"  # A single column: `decode` leaves no NUL to split at.


def _csv_rows(file: File, text: str, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        if reader.line_num > start + 1:
            _check_quotes(file, lines[start : reader.line_num], start + 1, delimiter, len(cells))
        yield start + 1, cells
        start = reader.line_num


def _check_quotes(file: File, lines: list[str], number: int, delimiter: str, width: int) -> None:
    """A record on several lines is either a cell with line breaks, or a stray quote that swallowed other rows."""
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise file.error(f"A quote opens on line {number} and is not closed there. Close or remove it.") from None
    if width > 1 and all(line.count(delimiter) == width - 1 for line in lines):
        file.warn(
            f"Quotes make one row of lines {number} to {number + len(lines) - 1}. If they are stray, remove them."
        )


def _sheet_rows(file: File, content: bytes) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        known = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in known if sheet.visible == SheetVisibleEnum.Visible]
        if file.sheet is not None and file.sheet not in (every := [sheet.name for sheet in known]):
            raise file.error(str(unknown("sheet", file.sheet, every)))
        names = names if file.sheet is None else [file.sheet]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except CalamineError as error:
        raise file.error(f"This is not a workbook that can be read ({error}). Save it again as xlsx.") from None
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if not tables:
        return iter(())
    if len(tables) > 1:
        file.warn(f"Read the sheet {brief(tables[0].name)}. For another, give {option('sheet', tables[1].name)}.")
    rows: list[list[Any]] = tables[0].to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in tables[0].merged_cell_ranges or ():
        # A value merged down several rows of a table belongs to each. One merged across is a title.
        if right == left:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return enumerate(rows, 1)


def _json_lines(file: File, text: str) -> pl.DataFrame:
    numbered = list(_json_records(file, text))
    lines, records = [line for line, _ in numbered], [record for _, record in numbered]
    names = list(dict.fromkeys(name for record in records for name in record))
    try:
        columns = [Written.of(name, [record.get(name) for record in records], lines) for name in names]
        return to_frame(file, columns)
    except UnicodeError:
        raise file.error("Some text holds half of a surrogate pair, such as \\ud83d alone. Remove it.") from None


def _json_records(file: File, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object and its line, whether they come one to a line, indented, or in one array."""
    decoder, line, start, stop = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, stop)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            value, stop = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            why = f"{error.msg}, at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
            raise file.error(f"Line {getattr(error, 'lineno', line)} is not valid JSON ({why}). Mend it.") from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise file.error(f'Line {line} holds {brief(record)}. Each row must be an object, like {{"age": 30}}.')
            yield line, record
