"""A shortcut for a large CSV file with nothing odd in it: polars casts the cells as it splits them.

That is twice as fast as casting text afterwards. The result is that of `read_delimited`, or None at the first doubt.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import partial
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files.delimited import BLOCK, is_regular, likely_delimiter, read_delimited
from nearkin.files.layout import is_ordinary
from nearkin.files.meaning import interpret
from nearkin.files.source import File
from nearkin.files.written import Written

_HEAD = 1 << 15
_CAST = (pl.Int64, pl.Float64, pl.Boolean)
_TELLING = {b'"', b"\r", b"+", b"\0", b"\xc2", b"\xef"}


def read_plain(file: File, path: Path) -> pl.DataFrame | None:
    if file.missing or file.skip or file.encoding:
        return None
    with suppress(NearkinError, pl.exceptions.PolarsError, OSError), path.open("rb") as stream:
        content = mmap(stream.fileno(), 0, access=ACCESS_READ)
        head = content[: content.rfind(b"\n", 0, _HEAD) + 1]
        if (mark := file.delimiter or likely_delimiter(file, head)) not in ",;\t|":
            return None
        scan = partial(pl.scan_csv, separator=mark, decimal_comma=mark == ";")
        texts, model = scan(head, infer_schema=False).collect(), read_delimited(file, file.as_utf8(head))
        if texts.columns != model.columns or len(texts) != len(model) or model.width < 2:
            return None
        file.limit_cells(len(content) * len(texts) // len(head), texts.width, len(content), "", cell_bytes=16)
        labels = [own.name for own in model if own.dtype == pl.String and not file.text]
        query = _cast_as_in(model, texts, scan(head, schema=model.schema, ignore_errors=True), partial(scan, stream))
        with ThreadPoolExecutor(1) as pool:
            surveying = pool.submit(_survey, content, mark.encode())
            frame = query.with_columns(pl.col(labels).str.strip_chars()).collect(engine="streaming")
        codes, seen = surveying.result()
        if seen is None or not is_ordinary(frame) or _miscast(frame, codes, b"+" in seen):
            return None
        if _lines_are_rows(content, mark, frame, b'"' in seen):
            return _completed(file, frame, texts, model, [] if b"\xc2" in seen else labels, mark == ";")
    return None


def _cast_as_in(
    model: pl.DataFrame, texts: pl.DataFrame, trial: pl.LazyFrame, scan: Callable[..., pl.LazyFrame]
) -> pl.LazyFrame:
    """Polars casts the numbers and truths that it read in the head's `trial` as we did. It may not guess at dates."""
    tried = trial.collect()
    typed = {own.name: own.dtype for own in model if own.dtype in _CAST and own.equals(tried[own.name])}
    days = [own.name for own in model if own.dtype == pl.Date and own.cast(pl.String).equals(texts[own.name])]
    gaps = {name: gap for name in typed for gap in texts[name].filter(model[name].is_null()) if gap}
    query = scan(schema=texts.schema | typed, null_values=gaps or None)
    return query.with_columns(pl.col(days).str.to_date("%Y-%m-%d", cache=False))


def _completed(
    file: File, frame: pl.DataFrame, texts: pl.DataFrame, model: pl.DataFrame, tidy: list[str], expect_commas: bool
) -> pl.DataFrame | None:
    """The frame with its text interpreted. The heads of the other columns help to settle the spelling."""
    cast = {cells.name: cells for cells in frame if cells.dtype != pl.String}
    columns = [
        Written(name, (texts if name in cast else frame)[name], str, tidy=name in tidy) for name in frame.columns
    ]
    found = interpret(file, columns, expect_commas)
    table = pl.DataFrame(found | cast)
    blank = all(table.null_count().row(0)) and table.select(pl.all_horizontal(pl.all().is_null()).any()).item()
    return table if cast and not blank and all(found[name].equals(model[name]) for name in cast) else None


def _survey(content: mmap, mark: bytes) -> tuple[int, set[bytes] | None]:
    """How many words start as 007 does (but not 09:30), and which telling bytes occur. None if they need mending."""
    data, codes, seen = np.frombuffer(content, np.uint8), 0, set[bytes]()
    for at in range(0, len(data), BLOCK):
        seen |= {byte for byte in _TELLING - seen if content.find(byte, at, at + BLOCK) >= 0}
        block = data[at : at + BLOCK + 2]
        edges = (block[:-2] == ord(mark)) | (block[:-2] < ord(","))
        starts = np.flatnonzero(edges & (block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10))
        codes += int(np.count_nonzero(data.take(starts + at + 3, mode="clip") != ord(":")))
    junk = b"\0" in seen or (b"\xef" in seen and content.find("\ufeff".encode(), 1) >= 0)
    return codes, None if junk or (seen & {b'"', b"\r"} and not is_regular(content, mark)) else seen


def _lines_are_rows(content: mmap, mark: str, frame: pl.DataFrame, quoted: bool) -> bool:
    """Polars fills a short row with gaps, and lets stray quotes join lines."""
    data, lines = np.frombuffer(content, np.uint8), len(frame) + 1

    def count(byte: str) -> int:
        return sum(int(np.count_nonzero(data[at : at + BLOCK] == ord(byte))) for at in range(0, len(data), BLOCK))

    if quoted and count("\n") + (content[-1:] != b"\n") != lines:
        return False
    spare = count(mark) - lines * (frame.width - 1) if frame[:, -1].has_nulls() else 0
    return not spare or spare == sum(cells.str.count_matches(mark, literal=True).sum() for cells in _texts(frame))


def _miscast(frame: pl.DataFrame, codes: int, plus: bool) -> bool:
    """Polars takes 007 for 7, 24-01-15 for the year 24, "nan" for a number, and a telephone number for an integer."""
    zeros = (cells.filter(cells.str.starts_with("0")) for cells in _texts(frame))
    if codes and codes != sum(cells.str.contains("^0[0-9]([^:]|$)").sum() for cells in zeros):
        return True
    if any((cells < date(1000, 1, 1)).any() for cells in frame if cells.dtype == pl.Date):
        return True
    numbers = [cells for cells in frame if cells.dtype.is_numeric()]
    return any(cells.is_nan().any() or (plus and (cells >= 10**8).any()) for cells in numbers)


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    return [cells for cells in frame if cells.dtype == pl.String]
