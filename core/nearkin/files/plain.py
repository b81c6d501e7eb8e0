"""A shortcut for a large CSV file with nothing odd in it: polars casts the cells as it splits them.

That is twice as fast as casting text afterwards. The result is that of `read_delimited`, or None at the first doubt.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from nearkin.data.arrays import Mask
from nearkin.errors import NearkinError
from nearkin.files.delimited import BLOCK, is_regular, likely_delimiter, read_delimited
from nearkin.files.layout import is_ordinary
from nearkin.files.meaning import interpret
from nearkin.files.source import File
from nearkin.files.written import GAP, Written

_HEAD = 1 << 15
_CAST = (pl.Int64, pl.Float64, pl.Boolean)
_TELLING = {b'"', b"\r", b"+", b"\0", b"\xc2", b"\xef"}


def read_plain(file: File, path: Path) -> pl.DataFrame | None:
    if not (file.missing or file.skip or file.encoding):
        with suppress(NearkinError, pl.exceptions.PolarsError, OSError), path.open("rb") as stream:
            return _read(file, stream, mmap(stream.fileno(), 0, access=ACCESS_READ))
    return None


def _read(file: File, stream: BinaryIO, content: mmap) -> pl.DataFrame | None:
    head = content[: content.rfind(b"\n", 0, _HEAD) + 1]
    if (mark := file.delimiter or likely_delimiter(file, head)) not in ",;\t|":
        return None
    scan = partial(pl.scan_csv, separator=mark, decimal_comma=mark == ";")
    texts, model = scan(head, infer_schema=False).collect(), read_delimited(file, file.as_utf8(head))
    if texts.columns != model.columns or len(texts) != len(model) or model.width < 2:
        return None
    file.limit_cells(len(content) * len(texts) // len(head), texts.width, len(content), "", cell_bytes=16)
    # Polars is trusted with the numbers and truths that it reads as we do in the head, but not to guess at dates.
    tried = scan(head, schema=model.schema, ignore_errors=True).collect()
    typed = {own.name: own.dtype for own in model if own.dtype in _CAST and own.equals(tried[own.name])}
    gaps = {name: gap for name in typed for gap in texts[name].unique() if gap and re.match(GAP, gap)}
    query = scan(stream, schema=texts.schema | typed, null_values=gaps or None)
    labels = [own.name for own in model if own.dtype == pl.String and not file.text]
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(_Census, content, mark)
        frame = query.with_columns(pl.col(labels).str.strip_chars()).collect(engine="streaming")
    if not (typed and (census := counting.result()).agrees_with(frame) and is_ordinary(frame)):
        return None
    # The heads of the cast columns may settle the spelling of the others.
    tidy = [] if census.no_break_spaces else labels
    columns = [
        Written(name, (texts if name in typed else frame)[name], str, tidy=name in tidy) for name in model.columns
    ]
    found = interpret(file, columns, expect_commas=mark == ";")
    if not all(found[name].equals(model[name]) for name in typed):
        return None
    table = pl.DataFrame(found | {name: frame[name] for name in typed})
    blank = all(table.null_count().row(0)) and table.select(pl.all_horizontal(pl.all().is_null()).any()).item()
    return None if blank else table


class _Census:
    """What one pass over the bytes tells of the things that polars would pass over in silence."""

    def __init__(self, content: mmap, mark: str) -> None:
        data, seen = np.frombuffer(content, np.uint8), set[bytes]()
        self.mark, self.marks, self.lines, self.codes = mark, 0, int(data[-1] != ord("\n")), 0
        for at in range(0, len(data), BLOCK):
            seen |= {byte for byte in _TELLING - seen if content.find(byte, at, at + BLOCK) >= 0}
            block = data[at : at + BLOCK + 3]  # It looks three bytes ahead.
            block = block if len(block) == BLOCK + 3 else np.r_[block, np.zeros(3, np.uint8)][: BLOCK + 3]
            marks = block[:-3] == ord(mark)
            self.marks += _count(marks)
            self.lines += _count(block[:-3] == ord("\n"))
            zeros = (marks | (block[:-3] < ord(","))) & (block[1:-2] == ord("0")) & (block[2:-1] - ord("0") < 10)
            self.codes += _count(zeros & (block[3:] != ord(":")))  # 007, not 09:30.
        self.plus, self.no_break_spaces = b"+" in seen, b"\xc2" in seen
        self.regular = not (b"\0" in seen or (b"\xef" in seen and content.find("\ufeff".encode(), 1) >= 0)) and (
            not seen & {b'"', b"\r"} or is_regular(content, mark.encode())
        )

    def agrees_with(self, frame: pl.DataFrame) -> bool:
        """Whether each line is a whole row, and no cell was cast that we would have kept or read otherwise."""
        words = [cells for cells in frame if cells.dtype == pl.String]
        quoted = self.marks - self.lines * (frame.width - 1)
        if (
            not self.regular
            or self.lines != len(frame) + 1
            or (
                quoted
                and frame[:, -1].has_nulls()
                and quoted != sum(cells.str.count_matches(self.mark, literal=True).sum() for cells in words)
            )
        ):
            return False
        if self.codes and self.codes != sum(map(_count_codes, words)):
            return False
        return not any(map(self._is_misread, frame))

    def _is_misread(self, cells: pl.Series) -> bool:
        """Polars takes "nan" for a number, and a telephone number for an integer."""
        if cells.dtype.is_float() and cells.is_nan().any():
            return True
        return self.plus and cells.dtype.is_numeric() and bool((cells >= 10**8).any())


def _count_codes(cells: pl.Series) -> int:
    return int(cells.filter(cells.str.starts_with("0")).str.contains("^0[0-9]([^:]|$)").sum())


def _count(flags: Mask) -> int:
    return int(np.count_nonzero(flags))
