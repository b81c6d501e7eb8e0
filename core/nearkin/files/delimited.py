"""CSV and its kin. Polars splits the text, once its delimiter is known and its quotes are regular."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.arrays import Array, Ints
from nearkin.data.numerals import to_number
from nearkin.files.grid import Grid
from nearkin.files.layout import table_in
from nearkin.files.numbers import POINTED
from nearkin.files.source import BLOCK, Content, File, option

_HEAD_LINES, _ENOUGH = 50, 1000
_LINE_END = re.compile(rb"\r\n?|\n")
_QUOTED = re.compile(r'(?<![^,;\t|\n ])("[^"]*")+')
_ODD = {b"\t", b"=", b"\xc2", b"\xe2", b"\xe3"}
"""How ="0041" and the spaces other than the plain one start."""
_NUMBERS = re.compile(r"(-?[0-9]++(\.[0-9]++)?\n)++")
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
    file.expect_commas = mark == b";"  # That is what spreadsheets use where the comma is the decimal mark.
    return table_in(grid, row_names=mark not in b",;" or content[:1] == b'"')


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
    blocks, telling = range(0, len(content), BLOCK), {*_ODD, b'"', b"\r", b"+"} - {mark}
    held = {byte for at in blocks for byte in telling if content.find(byte, at, at + BLOCK) >= 0}
    if mark == b" " or (held & {b'"', b"\r"} and not _is_regular(content, mark)):
        content = _mended(file, content, mark)
    count, quoted = _count(content, b"\n") + (content[-1:] != b"\n"), b'"' in held

    @cache
    def widths() -> Ints:
        marks, ends = (_unquoted(content, byte) for byte in (mark, b"\n"))
        return np.diff(np.searchsorted(marks, np.r_[0, ends, len(content)])) + 1

    for _ in range(2):
        file.limit_cells(count, width, len(content), "Check the delimiter, and the longest line.")
        with suppress(pl.exceptions.PolarsError):
            names, cells = _cells(file, content, mark, width, held)
            break
        width = int(widths().max())  # Some line is longer than the first few.
    else:
        raise file.not_text()
    first, lines = int(bool(names)), np.arange(1, count + 2)
    if broken := quoted and first + len(cells) < count:  # Some cells have line breaks.
        lines = np.r_[1, np.searchsorted(_places(content, b"\n"), _unquoted(content, b"\n")) + 2, count + 1]
    even = cache(lambda: not quoted and _count(content, mark) == count * (width - 1))
    grid = Grid(
        file, cells, lines[first:], "line", lambda: np.full(count, width) if even() else widths()[first:], names
    )
    file.odd_cells = bool(held & _ODD or broken)
    if broken and not file.as_is:
        _refuse_swallowed_rows(grid, np.diff(grid.lines), mark.decode())
    return grid


def _cells(file: File, content: Content, mark: bytes, width: int, held: set[bytes]) -> tuple[list[str], pl.DataFrame]:
    """Under a header on the first line, polars casts plain numbers as it splits them, which is twice as fast."""
    source, quote = content if isinstance(content, bytes) else file.source, '"' if b'"' in held else None
    scan = partial(pl.scan_csv, source, has_header=False, separator=mark.decode(), quote_char=quote, glob=False)
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    with suppress(pl.exceptions.PolarsError, csv.Error, ValueError), ThreadPoolExecutor(1) as pool:
        head = io.StringIO(codecs.getincrementaldecoder("utf-8")().decode(content[:BLOCK]), newline="")
        names, *rows = islice(csv.reader(head, delimiter=mark.decode()), _HEAD_LINES)
        if len(names) == width and b"+" not in held and (types := _plain_numbers(file, names, rows)):
            codes = pool.submit(_has_codes, content, mark)
            cells = scan(schema=schema | types, missing_columns="insert", skip_rows=1).collect()
            if not (codes.result() or any(cells.select(pl.col(pl.Float64).is_nan().any()).to_numpy().flat)):
                return names, cells
    return [], scan(schema=schema, missing_columns="insert").collect()


def _plain_numbers(file: File, names: list[str], rows: list[list[str]]) -> dict[str, Any]:
    if (
        file.skip
        or file.missing
        or file.header is not None
        or file.decimal == ","
        or not all(map(str.strip, names[1:]))
    ):
        return {}
    as_written = {name.casefold() for name in [*file.text, file.id or "", ""]}
    columns = ("\n".join([*filter(None, cells), ""]) for cells in zip_longest(*rows))
    return {
        str(at): pl.Float64 if "." in cells else pl.Int64
        for at, (name, cells) in enumerate(zip(names, columns, strict=False))
        if _NUMBERS.fullmatch(cells) and ("." not in cells or re.search(f"(?m)^{POINTED}$", cells))
        if " ".join(name.split()).casefold() not in as_written
    }


def _has_codes(content: Content, mark: bytes) -> bool:
    """Whether any word starts as 007 does, which polars would take for 7. A time such as 09:30 does not count."""
    data = np.frombuffer(content, np.uint8)
    for at in range(0, len(data), BLOCK):
        block = data[at : at + BLOCK + 2]
        edges = (block[:-2] == mark[0]) | (block[:-2] <= ord('"'))
        starts = edges & (block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10)
        if starts.any() and (data.take(np.flatnonzero(starts) + at + 3, mode="clip") != ord(":")).any():
            return True
    return False


def _matches(content: Content, byte: bytes) -> Iterator[tuple[int, Array]]:
    """Each block's start, and which of its bytes are this one."""
    data = np.frombuffer(content, np.uint8)
    return ((at, data[at : at + BLOCK] == byte[0]) for at in range(0, len(data), BLOCK))


def _count(content: Content, byte: bytes) -> int:
    return sum(int(np.count_nonzero(found)) for _, found in _matches(content, byte))


def _places(content: Content, byte: bytes) -> Ints:
    return np.concatenate([np.flatnonzero(found) + at for at, found in _matches(content, byte)])


def _unquoted(content: Content, byte: bytes) -> Ints:
    places = _places(content, byte)
    return places.compress(np.searchsorted(_places(content, b'"'), places) & 1 == 0)


def _is_regular(content: Content, mark: bytes) -> bool:
    """Whether quotes enclose whole cells and no line ends in a bare CR. Polars may misread anything else."""
    byte_at, inside = partial(np.frombuffer(content, np.uint8).take, mode="clip"), 0
    edge = np.isin(np.arange(256), [*mark, *b'"\n\r'])
    for at, found in _matches(content, b'"'):
        quotes = np.flatnonzero(found) + at
        if not edge.take(byte_at(np.r_[quotes[inside::2] - 1, quotes[1 - inside :: 2] + 1])).all():
            return False
        inside = (inside + len(quotes)) % 2
    return not inside and bool((byte_at(_places(content, b"\r") + 1) == ord("\n")).all())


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
    rows, width = np.flatnonzero(spans > 1), int(np.median(grid.widths()[: len(grid.cells)]))
    whole = pl.concat_str(pl.all().fill_null(""), separator=mark)
    lines = grid.cells[rows, :width].cast(pl.String).select(whole).to_series().str.split("\n")
    full = (pl.element().str.count_matches(mark, literal=True) == width - 1).all()
    alike = pl.element().str.contains(r"^\d").n_unique() == 1
    doubtful = rows[lines.list.eval(full & (alike | (width > 3))).list.first().to_numpy()]
    if width > 1 and len(doubtful) > (0 if width > 3 else len(rows) / 2):
        first = int(grid.lines[doubtful[0]])
        raise grid.file.error(
            f"Quotes make one row of lines {first} to {first + spans[doubtful[0]] - 1}, though each looks like a row. "
            f"If they are stray, remove them. If the cell has line breaks, give {option('as_is', True)}."
        )
