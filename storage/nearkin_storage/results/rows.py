"""The rows of a result, all found before its table is touched, so that no lock is held during a search."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from nearkin import Matches, NearkinError
from nearkin.data.column import factorize, python_values
from nearkin.kit import Array, Ints, objects
from nearkin_storage.packing import pack, unpack

Chunk: TypeAlias = dict[str, Array]

_ROWS_AT_ONCE = 120_000
_BYTES_IN_MEMORY = 2**26
_SQL_TYPES: dict[Any, TypeEngine[Any]] = {
    bool: sa.Boolean(),
    int: sa.BigInteger(),
    float: sa.Double(),
    Decimal: sa.Numeric(),
    bytes: sa.LargeBinary(),
    UUID: sa.Uuid(),
    date: sa.Date(),
    time: sa.Time(),
    datetime: sa.DateTime(),
    "zoned": sa.DateTime(timezone=True),
    "long": sa.Numeric().with_variant(sa.Text(), "sqlite"),
}


@dataclass(frozen=True)
class Rows:
    types: dict[str, TypeEngine[Any]]
    indexed: tuple[str, ...]
    count: int
    chunks: Iterable[Chunk]


@contextmanager
def rows_of_matches(matches: Any) -> Iterator[Rows]:
    """From `Matches`, chunks of them, or a result that has `pairs`. Many wait in a temporary file."""
    matches = getattr(matches, "pairs", matches)
    kinds: dict[str, set[Any]] = {"query": set(), "id": set()}
    sizes, count = [], 0
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        held = list(_ranked([matches])) if isinstance(matches, Matches) else None
        for chunk in _ranked(matches) if held is None else held:
            for name, found in kinds.items():
                found |= _kinds_in(chunk[name])
            count += len(chunk["id"])
            if held is None:
                sizes.append(_spooled(file, chunk))
        file.seek(0)
        chunks = held or (unpack(np.frombuffer(file.read(size), np.uint8)) for size in sizes)
        types = {name: _sql_type(found) for name, found in kinds.items()}
        yield Rows(types | {"rank": sa.Integer(), "score": sa.Double()}, ("query",), count, _sliced(chunks))


def rows_of_groups(groups: Any) -> Rows:
    ids, labels = getattr(groups, "ids", None), getattr(groups, "labels", None)
    if not isinstance(ids, np.ndarray) or not isinstance(labels, np.ndarray):
        raise NearkinError(
            f"Give what nk.cluster or nk.duplicates returns, not a {type(groups).__name__}. "
            "Links and other pairs go to write_matches."
        )
    if (noise := labels < 0).any():  # A join on the label must not make a group of the noise.
        labels = np.where(noise, None, labels.astype(object))  # type: ignore[call-overload]
    types = {"id": _sql_type(_kinds_in(ids)), "label": sa.BigInteger()}
    return Rows(types, ("id", "label"), len(ids), _sliced([{"id": _plain(ids), "label": labels}]))


def _ranked(chunks: Any) -> Iterator[Chunk]:
    """Ranks count from 1, and run on where a query's matches do into the next chunk."""
    last, rank = None, 0
    for matches in chunks if isinstance(chunks, Iterable) else [chunks]:
        if not isinstance(matches, Matches):
            raise NearkinError(
                f"Give what a search or nk.link returns, or the chunks of iter_top_k, not a {type(matches).__name__}."
            )
        if len(matches):
            matches, firsts = _by_query(matches)
            lengths = np.diff(firsts, append=len(matches))
            ranks = np.arange(1, len(matches) + 1) - firsts.repeat(lengths)
            if last == (matches.query_rows[0], matches.queries[0]):
                ranks[: lengths[0]] += rank
            last, rank = (matches.query_rows[-1], matches.queries[-1]), ranks[-1]
            yield {"query": _plain(matches.queries), "id": _plain(matches.ids), "rank": ranks, "score": matches.scores}


def _by_query(matches: Matches) -> tuple[Matches, Ints]:
    """The matches grouped by query and best first, as they are unless a caller has sorted them; and each first."""
    is_next = matches.queries[1:] != matches.queries[:-1]
    if not np.where(is_next, np.diff(matches.query_rows) > 0, np.diff(matches.scores) <= 0).all():
        codes = factorize(python_values(matches.queries))[1]
        order = np.lexsort((-matches.scores, codes))
        matches, is_next = matches[order], np.diff(codes[order]) > 0
    return matches, np.flatnonzero(np.append(True, is_next))


def _plain(ids: Array) -> Array:
    return ids if ids.dtype.kind in "ifO" else objects(python_values(ids))


def _kinds_in(ids: Array) -> set[Any]:
    if ids.dtype.kind in "if":
        return {int if ids.dtype.kind == "i" else float}
    cells = python_values(ids)
    kinds: set[Any] = set(map(type, cells))
    if kinds == {int} and not -(2**63) <= min(cells) <= max(cells) < 2**63:
        return {"long"}
    return {"zoned"} if kinds == {datetime} and cells[0].tzinfo else kinds


def _sql_type(kinds: set[Any]) -> TypeEngine[Any]:
    """Ids of mixed types, or of one that SQL lacks, are written as text."""
    kinds = kinds - {int} if kinds & {"long", float, Decimal} else kinds
    return _SQL_TYPES.get(next(iter(kinds)), sa.Text()) if len(kinds) == 1 else sa.Text()


def _spooled(file: Any, chunk: Chunk) -> int:
    try:
        size: int = file.write(pack(chunk))
    except OSError as error:
        raise NearkinError(
            f"Cannot hold the matches in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR."
        ) from None
    return size


def _sliced(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    for chunk in chunks:
        for start in range(0, len(chunk["id"]), _ROWS_AT_ONCE):
            yield {name: cells[start : start + _ROWS_AT_ONCE] for name, cells in chunk.items()}
