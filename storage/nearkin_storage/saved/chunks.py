"""An index's bytes, in chunks. Its manifest gives their size, and each chunk's checksum."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import sqlalchemy as sa

from nearkin.database import Version
from nearkin.kit import Array
from nearkin_storage.sql.postgres import fetching_in_binary
from nearkin_storage.sql.schema import CHUNK_BYTES, chunks


def manifest_of(pieces: Sequence[bytes | memoryview]) -> dict[str, Any]:
    return {"bytes": sum(map(len, pieces)), "checksums": [zlib.crc32(chunk) for chunk in _chunked(pieces)]}


def write_chunks(connection: sa.Connection, name: str, version: int, pieces: Iterable[bytes | memoryview]) -> None:
    for part, chunk in enumerate(_chunked(pieces)):
        connection.execute(chunks.insert(), {"name": name, "version": version, "part": part, "data": chunk})


def read_chunks(connection: sa.Connection, about: Version, manifest: dict[str, Any]) -> Array:
    size, checksums = manifest["bytes"], manifest["checksums"]
    starts = range(0, size, CHUNK_BYTES)
    if len(starts) != len(checksums):
        raise ValueError("its size is wrong")
    data = np.empty(size, np.uint8)
    # A query for each chunk keeps the driver from holding a second copy of them all.
    query = sa.select(chunks.c.data).filter_by(name=about.name, version=about.version)
    query = query.filter_by(part=sa.bindparam("part"))
    # Checking a chunk takes as long as fetching the next.
    with fetching_in_binary(connection), ThreadPoolExecutor(1) as checker:
        found = [
            checker.submit(_place, connection.scalar(query, {"part": part}), data[start : start + CHUNK_BYTES])
            for part, start in enumerate(starts)
        ]
    for part, checksum in enumerate(checksums):
        if found[part].result() != checksum:
            raise ValueError(f"chunk {part} is missing or fails its checksum")
    return data


def _chunked(pieces: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """The same bytes, in chunks of one size."""
    chunk = bytearray()
    for piece in (memoryview(piece) for piece in pieces):
        while room := piece[: CHUNK_BYTES - len(chunk)]:
            chunk += room
            piece = piece[len(room) :]
            if len(chunk) == CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    if chunk:
        yield bytes(chunk)


def _place(chunk: bytes | None, room: Array) -> int | None:
    """Copy a chunk into its room, and give its checksum; None if it does not fit."""
    if chunk is None or len(chunk) != len(room):
        return None
    room[:] = np.frombuffer(chunk, np.uint8)
    return zlib.crc32(chunk)
