"""A file to read: its bytes, its text, its limits, and the options that settle how."""

import gzip
import io
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from nearkin.errors import NearkinError, brief
from nearkin.runtime.workers import require_memory

_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp932 cp949 gb18030".split()  # noqa: SIM905
_ENCODINGS += [f"cp{page}" for page in range(1250, 1258)]
_ODDS = {"Windows-1252": 1.5}
"""On a few words, the detector takes Spanish for Polish as often as not."""
_URL = re.compile(r"[\w+:]{2,}:/")  # A `Path` has merged its two slashes.
_BLOCK, _LARGE = 1 << 16, 1 << 22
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

    @property
    def suffix(self) -> str:
        """What the name says of the format."""
        return Path(Path(self.path).name.lower().removesuffix(".gz")).suffix

    def large_path(self) -> Path | None:
        """The whole path, if it leads to a large CSV file on a disk."""
        with suppress(OSError, ValueError, RuntimeError):
            path = Path(self.path).expanduser().resolve()
            if path.suffix.lower() in (".csv", ".tsv", ".txt") and path.stat().st_size > _LARGE:
                return path
        return None

    def content(self) -> bytes:
        try:
            content = Path(self.path).expanduser().read_bytes()
        except (OSError, ValueError, RuntimeError) as error:
            raise NearkinError(f"Cannot read {self.path}: {getattr(error, 'strerror', error)}.") from None
        if not content.startswith(b"\x1f\x8b"):
            return content
        packed, unpacked = io.BytesIO(content), io.BytesIO()
        try:
            with gzip.open(packed) as stream:
                while unpacked.write(stream.read(_FREE_BYTES // 10)):
                    self.limit_bytes(unpacked.tell(), packed.tell())
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise self.error(f"The compressed file is damaged or cut short ({error}). Get a fresh copy.") from None
        return unpacked.getvalue()

    def as_utf8(self, content: bytes) -> bytes:
        """The text without byte order marks or padding NULs. Whoever parses it reports what is `not_text`."""
        try:
            if (encoding := self.encoding or self._likely_encoding(content)) not in ("ascii", "utf-8"):
                content = content.decode(encoding).encode()
        except LookupError:
            raise NearkinError(f"Unknown encoding {brief(encoding)}. Give a name such as utf-8 or cp1250.") from None
        except UnicodeError:
            raise self.not_text() from None
        for junk in (b"\xef\xbb\xbf", b"\0"):
            content = content.replace(junk, b"") if junk[:1] in content else content  # One byte is found far faster.
        return content

    def decoded(self, utf8: bytes) -> str:
        """The text, with one kind of line end."""
        try:
            return utf8.decode().replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeError:
            raise self.not_text() from None

    def _likely_encoding(self, content: bytes) -> str:
        import chardet

        # Only words beyond ASCII tell encodings apart. UTF-16 has NULs, and cannot be cut into words.
        start = next((at for at in range(0, len(content), _BLOCK) if not content[at : at + _BLOCK].isascii()), 0)
        sample = content[start : start + 2 * _BLOCK]
        words = [word for word in re.findall(rb"[A-Za-z\x80-\xff]+", sample) if not word.isascii()]
        sample = b" ".join(words) if words and b"\0" not in sample else sample
        guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
        best = max(guesses, key=lambda guess: guess["confidence"] * _ODDS.get(str(guess["encoding"]), 1))
        found = (best["encoding"] or "utf-8").lower()
        if found.startswith("utf") or (text := sample.decode(found, "replace")) == sample.decode("cp1252", "replace"):
            return found if found.startswith("utf") else "cp1252" if words else "ascii"
        raise self.error(
            f"The text is not Unicode. It may be {found}, which gives {brief(text[:30])}. If so, give "
            f"{option('encoding', found)}. If not, name another, such as cp1252, or save the file as UTF-8."
        )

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
        kind = self.encoding or "UTF-8, UTF-16 or Windows-1252"
        return self.error(f"This is not all {kind} text. Save it as UTF-8, or give {option('encoding', 'cp1250')}.")

    def error(self, message: str) -> NearkinError:
        return NearkinError(f"{self.path}: {message}")


def option(name: str, value: str | int) -> str:
    """An option as both the command line and `nk.read` take it."""
    typed = "" if value is True else f" {value if str(value).replace('-', '').isalnum() else brief(value)}"
    return f"--{name.replace('_', '-')}{typed} (in Python, {name}={brief(value)})"


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if isinstance(given, str | int | float) else list(given)
