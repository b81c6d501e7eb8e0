"""CSV and its kin. Polars splits the text, once its delimiter is known and its quotes are regular."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from mmap import mmap

import numpy as np
import polars as pl

from nearkin.data.arrays import Array, Ints
from nearkin.data.numerals import to_number
from nearkin.files.grid import Grid
from nearkin.files.layout import columns_in
from nearkin.files.meaning import interpret
from nearkin.files.source import File, option

BLOCK, _HEAD_LINES, _ENOUGH = 1 << 18, 50, 1000
_LINE_END = re.compile(rb"\r\n?|\n")
_QUOTED = re.compile(r'(?<![^,;\t|\n ])("[^"]*")+')
_DECIMAL_COMMA = re.compile(r"-?[0-9.]+(,[0-9]+)?\s*")


def read_delimited(file: File, content: bytes) -> pl.DataFrame:
    if file.header and file.header > 1:  # Whatever is above the header need not be CSV.
        *above, rest = _LINE_END.split(content, min(file.header - 1, len(content)))
        content = b"\n" * len(above) + rest
    delimiter = file.delimiter or likely_delimiter(file, content)
    mark = delimiter.encode()
    if len(mark) > 1:  # Polars splits at one byte, and there is no NUL in the text.
        content, mark = content.replace(mark, b"\0"), b"\0"
    marks = max((line.count(mark.decode()) for line in _first_lines(content)), default=0)
    grid = _split(file, content, mark, 1 if mark == b" " else 1 + marks)
    # Semicolons are what spreadsheets use where the comma is the decimal mark.
    columns = columns_in(grid, row_names=delimiter not in ",;" or content.startswith(b'"'))
    del content, grid
    return pl.DataFrame(interpret(file, columns, expect_commas=delimiter == ";"))


def _first_lines(content: bytes) -> list[str]:
    """With one quote in place of each quoted cell, whose text says nothing about the delimiter."""
    head = b"\n".join(_LINE_END.split(content[:BLOCK], _ENOUGH)[:_ENOUGH]).decode(errors="replace")
    return [line for line in _QUOTED.sub('"', head).split("\n") if line.strip()][:_HEAD_LINES]


def likely_delimiter(file: File, content: bytes) -> str:
    """The mark that is on the most lines, and then the most evenly. NUL stands for none: a single column."""

    def evidence(mark: str) -> tuple[int, int, int]:
        counts = Counter(line.count(mark) for line in lines if mark in line)
        return counts.total(), mark == "\t" and file.suffix == ".tsv", max(counts.values(), default=0)

    if not (lines := _first_lines(content)):
        return "\0"
    mark = max("\t;,|", key=evidence)
    if mark in lines[0] or (2 * evidence(mark)[0] >= len(lines) and not all(map(_DECIMAL_COMMA.fullmatch, lines[1:]))):
        return mark
    # Spaces part the cells if all the names are quoted, or if every line has a number in the same place.
    names, *rows = map(str.split, lines)
    even = len(names) > 1 and {len(row) - len(names) for row in rows} in ({0}, {1}) and file.suffix != ".csv"
    if even and any(None not in map(to_number, cells) for cells in zip(*rows, strict=True)):
        return " "
    return " " if set(names) == {'"'} and any(line.startswith('" ') for line in lines) else "\0"


def _split(file: File, content: bytes, mark: bytes, width: int) -> Grid:
    if mark == b" " or not is_regular(content, mark):
        content = _mended(file, content, mark)
    quotes, breaks = _places(content, b'"'), _places(content, b"\n")
    last = np.flatnonzero(_unquoted(breaks, quotes)) if len(quotes) else np.arange(len(breaks))

    @cache
    def widths() -> Ints:
        marks = _places(content, mark)
        marks = marks[_unquoted(marks, quotes)] if len(quotes) else marks
        return np.diff(np.searchsorted(marks, np.r_[0, breaks[last], len(content)])) + 1

    def cells(width: int) -> pl.DataFrame:
        file.limit_cells(len(last) + 1, width, len(content), "Check the delimiter, and the longest line.")
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        return pl.read_csv(content, has_header=False, separator=mark.decode(), schema=schema, missing_columns="insert")

    try:
        frame = cells(width)
    except pl.exceptions.PolarsError:  # Some line is longer than the first few.
        try:
            frame = cells(int(widths().max()))
        except pl.exceptions.PolarsError:
            raise file.not_text() from None
    grid = Grid(file, frame, np.r_[1, last + 2][: len(frame)], "line", widths)
    if len(last) < len(breaks) and not file.as_is:
        _refuse_swallowed_rows(grid, np.diff(last, prepend=-1, append=len(breaks)), mark.decode())
    return grid


def _blockwise(content: bytes | mmap, byte: bytes) -> Iterator[Ints]:
    """Where a byte stands. Blocks keep the work in the processor's cache."""
    data = np.frombuffer(content, np.uint8)
    for at in range(0, len(data), BLOCK):
        if content.find(byte, at, at + BLOCK) >= 0:
            yield np.flatnonzero(data[at : at + BLOCK] == ord(byte)) + at


def _places(content: bytes, byte: bytes) -> Ints:
    return np.concatenate([np.empty(0, int), *_blockwise(content, byte)])


def _unquoted(positions: Ints, quotes: Ints) -> Array:
    return np.asarray(np.searchsorted(quotes, positions) & 1 == 0)


def is_regular(content: bytes | mmap, mark: bytes) -> bool:
    """Whether quotes enclose whole cells and no line ends in a bare CR. Polars may misread anything else."""
    data, edge, inside = np.frombuffer(content, np.uint8), np.isin(np.arange(256), [*mark, *b'"\n\r']), 0
    for quotes in _blockwise(content, b'"'):
        beside = np.r_[quotes[inside::2] - 1, quotes[1 - inside :: 2] + 1]
        if not edge.take(data.take(beside, mode="clip")).all():
            return False
        inside = (inside + len(quotes)) % 2
    return not inside and all((data.take(at + 1, mode="clip") == ord("\n")).all() for at in _blockwise(content, b"\r"))


def _mended(file: File, content: bytes, mark: bytes) -> bytes:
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
