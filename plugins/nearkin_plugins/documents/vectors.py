"""Word vectors, from a mapping or from a text file."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

import nearkin as nk
from nearkin.kit import Floats, Ints, brief, label

LARGEST_COORDINATE = 1e100

_WORD2VEC_HEADER = re.compile(rb"\d+ \d+\s*")
_FORMAT = "Give an uncompressed word2vec or GloVe text file, with a word and its numbers on each line."


class WordVectors:
    """Numbers the words that have a vector, and fetches each vector when it is first needed.

    Words are case-folded. Of those that then clash, the one that was written folded wins, or else the first.
    """

    def __init__(
        self, words: Iterable[tuple[str, int]], fetch: Callable[[int], Sequence[float] | Floats], fingerprint: str = ""
    ) -> None:
        self.fingerprint, self._fetch = fingerprint, fetch
        self.numbers: dict[str, int] = {}
        self._fetched: dict[int, bytes] = {}
        """Bytes join several times faster than arrays stack."""
        variants: dict[str, int] = {}
        for word, number in words:
            folded = word if word.isascii() and word.isalnum() and word.islower() else label(word) or ""
            (self.numbers if folded == word else variants).setdefault(folded, number)
        self.numbers = variants | self.numbers

    def points(self, numbers: Ints) -> Floats:
        wanted = numbers.tolist()
        for number in set(wanted).difference(self._fetched):
            self._fetched[number] = np.asarray(self._fetch(number), np.float64).tobytes()
        return np.frombuffer(b"".join(map(self._fetched.__getitem__, wanted))).reshape(len(wanted), -1)


def from_mapping(vectors: Mapping[str, Sequence[float]]) -> WordVectors:
    words = sorted(vectors)  # A stored spec may list them in another order.
    return WordVectors(zip(words, range(len(words)), strict=True), [vectors[word] for word in words].__getitem__)


def from_file(name: str) -> WordVectors:
    """The vectors of a file, where a word's number is the offset of its line. Only those in use are parsed."""
    path = Path(name).expanduser().absolute()
    return _scan(path, _stamp(path))


def _stamp(path: Path) -> tuple[int, int]:
    try:
        if path.is_file():
            status = path.stat()
            return status.st_size, status.st_mtime_ns
    except OSError as error:
        raise _unreadable(path, error) from error
    raise nk.NearkinError(f"There is no file of word vectors at {str(path)!r}. Check the option `vectors`.")


@lru_cache(maxsize=8)
def _scan(path: Path, stamp: tuple[int, int]) -> WordVectors:
    """One pass over the file, which is made again only when its `stamp` changes."""
    words, content, offset, width = [], hashlib.sha256(), 0, 0
    try:
        with path.open("rb") as file:
            for line in file:
                content.update(line)
                if line.strip() and (offset or not _WORD2VEC_HEADER.fullmatch(line)):
                    words.append((line.partition(b" ")[0].decode("utf-8-sig"), offset))
                    width = width or len(line.split()) - 1
                offset += len(line)
    except (OSError, UnicodeDecodeError) as error:
        raise _unreadable(path, error) from error
    if not width:
        raise nk.NearkinError(f"{str(path)!r} holds no word vectors. {_FORMAT}")
    _read_line(path, width, words[0][1])  # A file of some other kind fails here, not on a later word.
    return WordVectors(words, partial(_read_unchanged, path, content.hexdigest(), width), content.hexdigest())


def _read_unchanged(path: Path, fingerprint: str, width: int, offset: int) -> Floats:
    if _scan(path, _stamp(path)).fingerprint != fingerprint:
        raise changed(str(path))
    return _read_line(path, width, offset)


def _read_line(path: Path, width: int, offset: int) -> Floats:
    with path.open("rb") as file:
        file.seek(offset)
        word, *numbers = file.readline().split()
    with suppress(ValueError):
        point = np.array(numbers, np.float64)
        if len(point) == width and (abs(point) <= LARGEST_COORDINATE).all():
            return point
    raise nk.NearkinError(
        f"In {str(path)!r}, {brief(word.decode())} is not followed by {width} finite numbers. {_FORMAT}"
    )


def changed(name: str) -> nk.NearkinError:
    return nk.NearkinError(f"The word vectors in {name!r} have changed since the fit. Restore the file, or fit again.")


def _unreadable(path: Path, error: Exception) -> nk.NearkinError:
    return nk.NearkinError(f"Cannot read word vectors from {str(path)!r}: {error}. {_FORMAT}")
