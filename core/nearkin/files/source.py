"""A file to read: its bytes, its text, its limits, and the options that settle how."""

import gzip
import io
import re
import zlib
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from os import PathLike
from pathlib import Path
from typing import Any

from nearkin.errors import NearkinError, brief
from nearkin.runtime.workers import require_memory

Content = bytes | mmap
BLOCK = 1 << 18
"""So many bytes stay in the processor's cache."""
_SIGN = re.compile(rb"[\x80-\xff](?:(?<![^\t-@].)[A-Za-z]?|(?<=[\t-@][a-z].))(?![^\t-@])")
"""A sign alone or with one letter, such as £ or m², tells nothing of the language. The £ would pass for a Polish Ł."""
_URL = re.compile(r"[\w+:]{2,}:/")  # A `Path` has merged its two slashes.
_MOST_COLUMNS = 100_000
_FREE_CELLS, _FREE_BYTES, _MOST_GROWTH = 5_000_000, 100_000_000, 300
"""Past this many cells or unpacked bytes, a table may be only so many times what its file holds."""


@dataclass
class File:
    """The options are those of `nk.read`."""

    path: str | PathLike[str]
    id: str | None = None
    text: Any = None
    missing: Any = None
    decimal: str | None = None
    dates: str | None = None
    last_year: int | None = None
    header: int | None = None
    skip: Any = None
    as_is: bool = False
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    expect_commas: bool = False
    """Whether the format suggests decimal commas. Its reader sets this and the next."""
    odd_cells: bool = True
    """Whether a cell may need more tidying than the removal of plain spaces around it."""

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | PathLike):
            raise NearkinError(f"A {type(self.path).__name__} is not a path. Give the name of a file.")
        if _URL.match(str(self.path)):  # It is not shown, since it may hold a password.
            raise NearkinError("This is a URL, not a local file. Download it, or for a database give --db and --table.")
        self.text, self.missing = [*map(str, _listed(self.text))], [*map(str, _listed(self.missing))]
        self.skip, self.delimiter = _listed(self.skip), "\t" if self.delimiter in ("tab", "\\t") else self.delimiter
        for name, valid, wanted in [
            *((name, type(vars(self)[name]) is str, "a name, as text") for name in ("id", "encoding", "sheet")),
            ("decimal", self.decimal in (".", ","), "'.' or ','"),
            ("dates", self.dates in ("dmy", "mdy", "ymd"), "'dmy', 'mdy' or 'ymd'"),
            ("last_year", type(self.last_year) is int and 1000 <= self.last_year <= 9999, "a year, such as 2050"),
            ("header", type(self.header) is int and self.header >= 0, "a line's number, from 1, or 0 for none"),
            ("skip", all(type(line) is int and line > 0 for line in self.skip), "numbers of lines, from 1"),
            ("delimiter", type(self.delimiter) is str and re.fullmatch(r'[^"\r\n]', self.delimiter), "one character"),
        ]:
            if not valid and (given := vars(self)[name]) is not None:
                raise NearkinError(f"`{name}` is {wanted}, not {brief(given)}.")
        try:  # A forked child hands the work to another process, which has neither its pipes nor its folder.
            path = Path(self.path).expanduser()
            with path.open("rb") as stream:
                self.source = path.resolve() if path.resolve().is_file() and path.stat().st_size else stream.read()
        except (OSError, ValueError, RuntimeError) as error:
            raise NearkinError(f"Cannot read {self.path}: {getattr(error, 'strerror', error)}.") from None

    @property
    def suffix(self) -> str:
        """What the name says of the format."""
        return Path(Path(self.path).name.lower().removesuffix(".gz")).suffix

    def content(self) -> Content:
        """The bytes, unpacked. A file on a disk is mapped, since a copy is slow."""
        content: Content | Path = self.source
        if isinstance(content, Path):
            with content.open("rb") as stream:
                try:
                    content = mmap(stream.fileno(), 0, access=ACCESS_READ)
                except OSError:  # Some network drives cannot.
                    content = stream.read()
        if content[:2] != b"\x1f\x8b":
            return content
        packed, unpacked = io.BytesIO(content), io.BytesIO()
        try:
            with gzip.open(packed) as stream:
                while unpacked.write(stream.read(_FREE_BYTES // 10)):
                    self.limit_bytes(unpacked.tell(), packed.tell())
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise self.error(f"The compressed file is damaged or cut short ({error}). Get a fresh copy.") from None
        return unpacked.getvalue()

    def as_utf8(self, content: Content) -> Content:
        """The text without byte order marks or padding NULs. Whoever parses it reports what is `not_text`."""
        blocks = ((at, content[at : at + BLOCK // 4]) for at in range(0, len(content), BLOCK // 4))
        start = next((at for at, block in blocks if not block.isascii() or b"\0" in block), len(content))
        if start == len(content) and not self.encoding:  # ASCII is UTF-8 already.
            return content
        try:
            if not (encoding := self.encoding or _encoding_of(content[start : start + BLOCK])).startswith("utf-8"):
                content = str(content, encoding).encode()
        except LookupError:
            raise NearkinError(f"Unknown encoding {brief(encoding)}. Give a name such as utf-8 or cp1250.") from None
        except UnicodeError:
            raise self.not_text() from None
        for junk in (b"\xef\xbb\xbf", b"\0"):  # One byte is found far faster than three.
            content = bytes(content).replace(junk, b"") if content.find(junk[:1]) >= 0 else content
        return content

    def decoded(self, utf8: Content) -> str:
        """The text, with one kind of line end."""
        try:
            return str(utf8, "utf-8").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeError:
            raise self.not_text() from None

    def limit_bytes(self, unpacked: int, packed: int) -> None:
        if unpacked > _FREE_BYTES:
            if unpacked > _MOST_GROWTH * packed:
                raise self.error(f"It unpacks to over {_MOST_GROWTH} times its size, the limit. Unpack it yourself.")
            require_memory(2 * unpacked, f"Unpacking {self.path}", "Split the file.")

    def limit_cells(self, rows: int, columns: int, filled: int, advice: str, cell_bytes: int = 32) -> None:
        """Refuse a table that is too wide or too large, or whose `filled` cells are lost among its gaps."""
        if columns > _MOST_COLUMNS:
            raise self.error(f"It has {columns:,} columns, and the limit is {_MOST_COLUMNS:,}. {advice}")
        if rows * columns > _FREE_CELLS:
            size = f"{rows:,} rows by {columns:,} columns"
            if rows * columns > _MOST_GROWTH * filled:
                raise self.error(f"Of {size}, under 1 cell in {_MOST_GROWTH} is filled, which is the limit. {advice}")
            require_memory(cell_bytes * rows * columns, f"Reading {size} from {self.path}", "Split the file.")

    def not_text(self) -> NearkinError:
        kind = self.encoding or "UTF-8"
        return self.error(f"This is not all {kind} text. Save it as UTF-8, or give {option('encoding', 'cp1250')}.")

    def error(self, message: str) -> NearkinError:
        return NearkinError(f"{self.path}: {message}")


def _encoding_of(sample: bytes) -> str:
    from chardet import EncodingEra, detect

    found = detect(_SIGN.sub(b" ", sample), encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True)
    return (found["encoding"] or "utf-8").lower()


def option(name: str, value: str | int) -> str:
    """An option as both the command line and `nk.read` take it."""
    typed = "" if value is True else f" {value if str(value).replace('-', '').isalnum() else brief(value)}"
    return f"--{name.replace('_', '-')}{typed} (in Python, {name}={brief(value)})"


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if isinstance(given, str | int | float) else list(given)
