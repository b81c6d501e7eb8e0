"""Cached entries are stored in segments: many values' keys, and their encodings packed as one batch.

A row per value would cost more to fetch than most signatures cost to compute. Each write sorts its entries by key
before it cuts them into segments, so a look-up of a few values reads only the few segments whose ranges hold them.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from nearkin.kit import Array, Encoded, Ints
from nearkin_storage.cache.keys import KEY, short_hash
from nearkin_storage.packing import pack, unpack
from nearkin_storage.sql.schema import CHUNK_BYTES, cache, now

_SEGMENT_BYTES = 2**18
_NAMES_PER_QUERY = 64
_SIZING_SAMPLE = 64


class Segment(NamedTuple):
    keys: Array
    data: bytes


class Hit(NamedTuple):
    """Entry `places[i]` of the segment called `name` is that of the wanted key number `positions[i]`."""

    name: str
    positions: Ints
    places: Ints
    keys: bytes


def cut(keys: Array, batch: Encoded) -> list[Segment]:
    """A batch, whose keys are sorted, as segments of about one size."""
    sample = batch[:_SIZING_SAMPLE]
    step = max(1, int(_SEGMENT_BYTES / (len(pack(sample)) / len(sample) + KEY.itemsize)))
    return [Segment(keys[at : at + step], pack(batch[at : at + step])) for at in range(0, len(keys), step)]


def write(connection: sa.Connection, recipe: str, about: dict[str, str], segments: Iterable[Segment]) -> None:
    saved_at = now()
    for segment in segments:
        keys = segment.keys.tobytes()
        name, (low, high) = short_hash(keys).hex(), _range(segment.keys)
        shared = {"recipe": recipe, "segment": name, "saved_at": saved_at, "low": low, "high": high, **about}
        shared["checksum"] = _checksum(recipe, keys, segment.data)
        delete(connection, recipe, [name])  # Another process may have computed the same values meanwhile.
        for part, start in enumerate(range(0, len(segment.data), CHUNK_BYTES)):
            own = {"part": part, "value_keys": b"" if part else keys, "data": segment.data[start : start + CHUNK_BYTES]}
            connection.execute(cache.insert(), shared | own)


def delete(connection: sa.Connection, recipe: str, names: Sequence[str]) -> None:
    for start in range(0, len(names), _NAMES_PER_QUERY):
        connection.execute(cache.delete().where(_named(recipe, names[start : start + _NAMES_PER_QUERY])))


def look_up(connection: sa.Connection, recipe: str, wanted: Array) -> tuple[list[tuple[Ints, Encoded]], list[str]]:
    """The cached batches for sorted, distinct keys, each with its keys' positions; and any damaged segments."""
    hits, damaged = _locate(connection, recipe, wanted)
    found = []
    for hit, data in _fetch(connection, recipe, hits):
        if data is None:
            damaged.append(hit.name)
        else:
            batch = unpack(data)
            found.append((hit.positions, batch if len(hit.places) == len(batch) else batch[hit.places]))
    return found, damaged


def _locate(connection: sa.Connection, recipe: str, wanted: Array) -> tuple[list[Hit], list[str]]:
    low, high = _range(wanted)
    overlapping = sa.select(cache.c.segment, cache.c.value_keys).filter_by(recipe=recipe, part=0)
    overlapping = overlapping.where(cache.c.low <= high, cache.c.high >= low).order_by(cache.c.saved_at)
    hits, damaged, missing = [], [], np.ones(len(wanted), bool)
    for name, stored in connection.execute(overlapping):
        if not isinstance(stored, bytes) or short_hash(stored).hex() != name:
            damaged.append(name)
            continue
        keys = np.frombuffer(stored, KEY)
        positions = np.minimum(np.searchsorted(wanted, keys), len(wanted) - 1)
        places = np.flatnonzero((wanted[positions] == keys) & missing[positions])
        if len(places):
            missing[positions[places]] = False
            hits.append(Hit(name, positions[places], places, stored))
    return hits, damaged


def _fetch(connection: sa.Connection, recipe: str, hits: list[Hit]) -> Iterator[tuple[Hit, Array | None]]:
    """Each segment's bytes, or None if they fail their checksum."""
    for start in range(0, len(hits), _NAMES_PER_QUERY):
        named = {hit.name: hit for hit in hits[start : start + _NAMES_PER_QUERY]}
        query = sa.select(cache.c.segment, cache.c.checksum, cache.c.data).where(_named(recipe, list(named)))
        rows = connection.execute(query.order_by(cache.c.segment, cache.c.part))
        for name, group in groupby(rows, lambda row: row.segment):
            parts = list(group)
            data = bytearray().join(part.data for part in parts if isinstance(part.data, bytes))
            intact = _checksum(recipe, named[name].keys, data) == parts[0].checksum
            yield named[name], np.frombuffer(data, np.uint8) if intact else None


def _named(recipe: str, names: Sequence[str]) -> sa.ColumnElement[bool]:
    return (cache.c.recipe == recipe) & cache.c.segment.in_(names)


def _range(keys: Array) -> tuple[int, int]:
    """The first and last of sorted keys, cut down to numbers that any database compares."""
    return int.from_bytes(keys[:1].tobytes()[:7]), int.from_bytes(keys[-1:].tobytes()[:7])


def _checksum(recipe: str, keys: bytes, data: Any) -> int:
    return zlib.crc32(data, zlib.crc32(recipe.encode() + keys))
