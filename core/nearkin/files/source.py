"""A file to read: its bytes, its text, and the options that settle how."""

import codecs
import gzip
import re
import warnings
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from nearkin.errors import NearkinError, NearkinWarning, brief

# Given every encoding to choose from, a detector takes a short Windows file for Polish or Hebrew.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_URL = re.compile(r"[\w+:]{2,}:/")  # A `Path` has merged its two slashes.


@dataclass(frozen=True)
class File:
    """The options are those of `nk.read`."""

    path: str | PathLike[str]
    id: str | None = None
    text: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    header: int | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | PathLike):
            raise NearkinError(f"A {type(self.path).__name__} is not a path. Give the name of a file.")
        if _URL.match(str(self.path)):  # It is not shown, since it may hold a password.
            raise NearkinError("This is a URL, not a local file. Download it, or for a database give --db and --table.")
        for name in ("id", "encoding", "sheet"):
            if not isinstance(given := getattr(self, name), str | None):
                raise NearkinError(f"`{name}` is a name, as text, not {brief(given)}.")
        if self.decimal not in (None, ".", ","):
            raise NearkinError(f"`decimal` is '.' or ',', not {brief(self.decimal)}.")
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise NearkinError(f"`dates` is 'dmy', 'mdy' or 'ymd', not {brief(self.dates)}.")
        if self.header is not None and (type(self.header) is not int or self.header < 0):
            raise NearkinError(f"`header` is a line's number, from 1, or 0 for none, not {brief(self.header)}.")

    @property
    def suffix(self) -> str:
        """What the name says of the format."""
        return Path(Path(self.path).name.lower().removesuffix(".gz")).suffix

    def content(self) -> bytes:
        try:
            content = Path(self.path).expanduser().read_bytes()
            return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise self.error(f"The compressed file is damaged or cut short ({error}). Get a fresh copy.") from None
        except (OSError, ValueError, RuntimeError) as error:
            raise NearkinError(f"Cannot read {self.path}: {getattr(error, 'strerror', error)}.") from None

    def decode(self, content: bytes) -> tuple[str, str]:
        """The text and its encoding. It has one kind of line end, and no byte order marks or padding NULs."""
        import chardet

        found = (
            self.encoding
            or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
            or "utf-8"
        )
        try:
            text = content.decode(found)
        except LookupError:
            raise NearkinError(f"Unknown encoding {brief(found)}. Give a name such as utf-8 or cp1250.") from None
        except UnicodeError:
            kind = self.encoding or "UTF-8, UTF-16 or Windows-1252"
            raise self.error(
                f"This is not {kind} text. Save it as UTF-8, or give {option('encoding', 'cp1250')}."
            ) from None
        text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
        return text, codecs.lookup(found).name

    def error(self, message: str) -> NearkinError:
        return NearkinError(f"{self.path}: {message}")

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.path}: {message}", NearkinWarning, stacklevel=2)


def option(name: str, value: str | int) -> str:
    """An option as both the command line and `nk.read` take it."""
    typed = value if str(value).isalnum() else brief(value)
    return f"--{name} {typed} (in Python, {name}={brief(value)})"
