"""CSV and its kin. Polars splits the text, once its delimiter is known and its quotes are regular."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache, partial

import numpy as np
import polars as pl

from nearkin.data.arrays import Ints
from nearkin.data.numerals import to_number
from nearkin.files.grid import Grid
from nearkin.files.layout import table_in
from nearkin.files.source import BLOCK, Content, File, option

_HEAD_LINES, _ENOUGH = 50, 1000
_LINE_END = re.compile(rb"\r\n?|\n")
_QUOTED = re.compile(r'(?<![^,;\t|\n ])("[^"]*")+')
_DECIMAL_COMMA = re.compile(r"-?[0-9.]+(,[0-9]+)?\s*")


def read(file: File, content: Content) -> dict[str, pl.Series]:
    if file.header and file.header > 1:  # Whatever is above the header need not be CSV.
        *above, rest = _LINE_END.split(content, min(file.header - 1, len(content)))
        content = b"\n" * len(above) + rest
    # The text of a quoted cell says nothing about the delimiter.
    head = b"\n".join(_LINE_END.split(content[:BLOCK], _ENOUGH)[:_ENOUGH]).decode(errors="replace")
    lines = [line for line in _QUOTED.sub('"', head).split("\n") if line.strip()][:_HEAD_LINES] or [""]
    delimiter = file.delimiter or _likely_delimiter(file, lines)
    if len(mark := delimiter.encode()) > 1:  # Polars splits at one byte, and there is no NUL in the text.
        content, mark = bytes(content).replace(mark, b"\0"), b"\0"
    grid = _split(file, content, mark, 1 if mark == b" " else 1 + max(line.count(delimiter) for line in lines))
    # Semicolons are what spreadsheets use where the comma is the decimal mark.
    return table_in(grid, expect_commas=mark == b";", row_names=mark not in b",;" or content[:1] == b'"')


def _likely_delimiter(file: File, lines: list[str]) -> str:
    """The mark that is on the most lines, and then the most evenly. NUL stands for none: a single column."""

    def evidence(mark: str) -> tuple[int, int, int]:
        counts = Counter(line.count(mark) for line in lines if mark in line)
        return counts.total(), mark == "\t" and file.suffix == ".tsv", max(counts.values(), default=0)

    mark = max("\t;,|", key=evidence)
    if mark in lines[0] or (2 * evidence(mark)[0] >= len(lines) and not all(map(_DECIMAL_COMMA.fullmatch, lines[1:]))):
        return mark
    # Spaces part the cells if all the names are quoted, or if every line has a number in the same place.
    names, *rows = map(str.split, lines)
    even = len(names) > 1 and {len(row) - len(names) for row in rows} in ({0}, {1}) and file.suffix != ".csv"
    if even and any(None not in map(to_number, cells) for cells in zip(*rows, strict=True)):
        return " "
    return " " if set(names) == {'"'} and any(line.startswith('" ') for line in lines) else "\0"


def _split(file: File, content: Content, mark: bytes, width: int) -> Grid:
    quotes = _places(content, b'"')
    if mark == b" " or not _is_regular(content, mark, quotes):
        quotes = _places(content := _mended(file, content, mark), b'"')

    def unquoted(places: Ints) -> Ints:
        return np.flatnonzero(np.searchsorted(quotes, places) & 1 == 0) if len(quotes) else np.arange(len(places))

    @cache
    def widths() -> Ints:
        marks = _places(content, mark)
        return np.diff(np.searchsorted(marks[unquoted(marks)], np.r_[0, breaks[last], len(content)])) + 1

    last = unquoted(breaks := _places(content, b"\n"))  # The last line of each row.
    source, quote = content if isinstance(content, bytes) else file.source, '"' if len(quotes) else None
    scan = partial(pl.scan_csv, source, has_header=False, separator=mark.decode(), quote_char=quote, glob=False)
    for _ in range(2):
        file.limit_cells(len(last) + 1, width, len(content), "Check the delimiter, and the longest line.")
        with suppress(pl.exceptions.PolarsError):
            cells = scan(schema=dict.fromkeys(map(str, range(width)), pl.String), missing_columns="insert").collect()
            break
        width = int(widths().max())  # Some line is longer than the first few.
    else:
        raise file.not_text()
    grid = Grid(file, cells, np.r_[1, last + 2][: len(cells)], "line", widths)
    if len(last) < len(breaks) and not file.as_is:
        _refuse_swallowed_rows(grid, np.diff(last, prepend=-1, append=len(breaks)), mark.decode())
    return grid


def _places(content: Content, byte: bytes) -> Ints:
    data = np.frombuffer(content, np.uint8)
    blocks = [at for at in range(0, len(data), BLOCK) if content.find(byte, at, at + BLOCK) >= 0]
    return np.concatenate([np.empty(0, int), *(np.flatnonzero(data[at : at + BLOCK] == byte[0]) + at for at in blocks)])


def _is_regular(content: Content, mark: bytes, quotes: Ints) -> bool:
    """Whether quotes enclose whole cells and no line ends in a bare CR. Polars may misread anything else."""
    at = partial(np.frombuffer(content, np.uint8).take, mode="clip")
    enclosing = np.isin(np.r_[at(quotes[::2] - 1), at(quotes[1::2] + 1)], [*mark, *b'"\n\r']).all()
    return bool(enclosing and len(quotes) % 2 == 0 and (at(_places(content, b"\r") + 1) == ord("\n")).all())


def _mended(file: File, content: Content, mark: bytes) -> bytes:
    """The same lines with regular quotes. One that does not enclose a whole cell is text."""
    ends, spaces = re.escape(mark) + rb"\r\n", b"" if mark == b" " else b" *+"
    cell = rb'(?<![^%b])(?:%b"(?:((?:[^"]++|"")*+)"|((?:[^"\\\n]++|\\.)*+)")%b(?![^%b])|([^"%b]*+"[^%b]*))'
    runs = rb"|(?<![^\r\n]) +| ++(?![^\r\n])|(?<= ) +" if mark == b" " else b""

    def mend(found: re.Match[bytes]) -> bytes:
        doubled, escaped, stray = found.groups()
        if found.lastindex is None:
            return b"\n" if found[0] == b"\r" else b""
        # Many programs write TSV with no quoting at all, so a cell there may well start with a quote.
        if stray and stray.rfind(b'"') == 0 and mark != b"\t" and not file.as_is:
            raise file.error(
                f"A quote opens on line {len(content[: found.start() + 1].splitlines())} and does not close at the "
                f"end of a cell. Close it, or take it for text with {option('as_is', True)}."
            )
        inner = (stray or escaped.replace(b'\\"', b'"')).replace(b'"', b'""') if doubled is None else doubled
        return b'"%b"' % inner

    return re.sub(cell % (ends, spaces, spaces, ends, ends, ends) + rb"|\r(?!\n)" + runs, mend, content)


def _refuse_swallowed_rows(grid: Grid, spans: Ints, mark: str) -> None:
    """A record on several lines has a cell with line breaks, or else two stray quotes with rows between them."""
    rows, width = np.flatnonzero(spans > 1), int(np.median(grid.widths()[: len(grid.lines)]))
    whole = pl.concat_str(pl.all().fill_null(""), separator=mark)
    lines = grid.cells[rows, :width].select(whole).to_series().str.split("\n")
    full = (pl.element().str.count_matches(mark, literal=True) == width - 1).all()
    alike = pl.element().str.contains(r"^\d").n_unique() == 1
    doubtful = rows[lines.list.eval(full & (alike | (width > 3))).list.first().to_numpy()]
    if width > 1 and len(doubtful) > (0 if width > 3 else len(rows) / 2):
        first = int(grid.lines[doubtful[0]])
        raise grid.file.error(
            f"Quotes make one row of lines {first} to {first + spans[doubtful[0]] - 1}, though each looks like a row. "
            f"If they are stray, remove them. If the cell has line breaks, give {option('as_is', True)}."
        )
