"""One reader for each format. All but Parquet yield cells as they are written, for `meaning` to interpret."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from nearkin.errors import NearkinError, brief
from nearkin.files.layout import Row, to_columns
from nearkin.files.meaning import to_frame
from nearkin.files.source import File, option
from nearkin.files.written import Written

_WORKBOOKS = (".xlsx", ".xlsm")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITERS = [",", ";", "\t", "|"]
_SNIFFED_CHARACTERS = 100_000
_SNIFFED_LINES = 20
_QUOTED = re.compile(r'(?<![^,;\t|\n ])("[^"]*")+')
_SPACE = re.compile(r"\s*")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_DECIMAL_COMMA = re.compile(r"-?[0-9.]+(,[0-9]+)?\s*")
_FOREIGN_WORD = re.compile(r"(?<![a-zA-Z])[a-zA-Z]*+[^\0-\x7f]\w*")


def read_file(file: File) -> pl.DataFrame:
    content = file.content()
    if not content or content.isspace():
        raise file.error("The file is empty. Export it again.")
    if file.suffix in (".parquet", ".pq") or content[:4] == content[-4:] == b"PAR1":
        return _parquet(file, content)
    if file.suffix in _WORKBOOKS or content.startswith(_WORKBOOK_STARTS):
        from nearkin.files.workbook import sheet_rows

        # A spreadsheet that took the point for its decimal mark would have stored 9.300 as a number, not as text.
        columns = to_columns(file, enumerate(sheet_rows(file, content), 1), typed=True)
        return to_frame(file, columns, expect_commas=True)
    text, encoding = file.decode(content)
    # Nothing in the bytes tells one Windows code page from another, but a person sees it at once.
    if file.encoding is None and encoding == "cp1252" and (word := _FOREIGN_WORD.search(text)):
        file.warn(
            f"Read as Western European text, which gives {brief(word[0])}. To confirm that, give "
            f"{option('encoding', encoding)}. If the letters are wrong, name another, such as cp1250 or cp1251."
        )
    if file.suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(text):
        return _json_lines(file, text)
    delimiter = _delimiter(file, text)
    # Semicolons are what spreadsheets use where the comma is the decimal mark.
    return to_frame(file, to_columns(file, _csv_rows(file, text, delimiter)), expect_commas=delimiter == ";")


def _parquet(file: File, content: bytes) -> pl.DataFrame:
    try:
        frame = pl.read_parquet(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise file.error(f"This is not a whole Parquet file ({error}). Export it again.") from None
    # This is where pandas keeps an index with no name. `Stack.infer` knows "row" for an id.
    return frame if "row" in frame.columns else frame.rename({"__index_level_0__": "row"}, strict=False)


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
    if file.suffix == ".tsv" and "\t" in likely:
        return "\t"
    if likely == [","] and "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return ";"  # A single column of decimals, under its name.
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
    start, misquoted = 0, []
    while (first := start) < len(lines):
        reader = _reader(map(lines.__getitem__, range(first, len(lines))), delimiter)
        try:
            for cells in reader:
                if (stop := first + reader.line_num) > start + 1:
                    _check_swallowed(file, lines[start:stop], start + 1, delimiter, len(cells))
                yield start + 1, cells
                start = stop
        except csv.Error:
            # Many programs write TSV with no quoting at all, so a cell there may well start with a quote.
            if first + reader.line_num > start + 1 and delimiter != "\t":
                message = f"A quote opens on line {start + 1} and is not closed there. Close or remove it."
                raise file.error(message) from None
            if (mended := _with_spaces_after_quotes(lines[start], delimiter)) is None:
                misquoted.append(start + 1)
            yield start + 1, mended or lines[start].removesuffix("\n").split(delimiter)
            start += 1
    if misquoted:
        file.warn(f"The quotes on line {misquoted[0]} do not enclose whole cells, so on such lines they are text.")


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    """Unless it is strict, a reader drops the quotes that it does not expect."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _with_spaces_after_quotes(line: str, delimiter: str) -> list[str] | None:
    """The cells of a line, if that is all that is wrong with it."""
    try:
        return list(next(_reader([re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)], delimiter)))
    except csv.Error:
        return None


def _check_swallowed(file: File, lines: list[str], number: int, delimiter: str, width: int) -> None:
    """A record on several lines is either a cell with line breaks, or a stray quote that swallowed other rows."""
    if width > 1 and all(line.count(delimiter) == width - 1 for line in lines):
        file.warn(
            f"Quotes make one row of lines {number} to {number + len(lines) - 1}. If they are stray, remove them."
        )


def _json_lines(file: File, text: str) -> pl.DataFrame:
    numbered = list(_json_records(file, text))
    lines, records = [line for line, _ in numbered], [record for _, record in numbered]
    if file.suffix == ".json" and len(records) == 1 and set(map(type, records[0].values())) <= {list, dict}:
        file.warn("This is one object, so it is one row. For a table, save an object per row (in pandas, 'records').")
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
