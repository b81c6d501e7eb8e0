"""Indexes, saved as packed bytes in chunks. The version's content lists each chunk's checksum."""

import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sqlalchemy as sa

from nearkin.data.arrays import Array
from nearkin.errors import NearkinError, brief
from nearkin.index.index import Index
from nearkin_storage.packing import unpack
from nearkin_storage.saved.catalog import Catalog, Saved, refusing_damage, split_reference
from nearkin_storage.saved.needs import check_installed, needs_of
from nearkin_storage.saved.snapshot import pack_index, restore_index
from nearkin_storage.sql.postgres import fetching_in_binary
from nearkin_storage.sql.schema import CHUNK_BYTES, chunks, versions


class Indexes(Catalog):
    def save_index(self, name: str, index: Index, note: str = "") -> int:
        if not isinstance(index, Index):
            raise NearkinError(f"{brief(index)} is not an index. Give what a stack's fit returns.")
        needs = needs_of(index.stack)
        pieces = pack_index(index)
        manifest = {"bytes": sum(map(len, pieces)), "checksums": [zlib.crc32(chunk) for chunk in _chunked(pieces)]}
        with self._saving("index", name, manifest, note, needs) as (connection, version):
            for part, chunk in enumerate(_chunked(pieces)):
                connection.execute(chunks.insert(), {"name": name, "version": version, "part": part, "data": chunk})
        return version

    def load_index(self, name: str, version: int | None = None, *, allow_files: bool = False) -> Index:
        with self._link.reading() as connection:
            saved = self._find(connection, "index", name, version)
            with refusing_damage(saved.title):
                check_installed(saved.about.needs)
                data = _read_chunks(connection, saved)
        with refusing_damage(saved.title):
            return restore_index(unpack(data), self, allow_files)  # type: ignore[arg-type]

    def delete_index(self, name: str, version: int | None = None) -> None:
        name, number = split_reference(name, version)
        if number is None:
            raise NearkinError(f"Say which version of the index {brief(name)} to delete, as NAME@VERSION.")
        if number not in [about.version for about in self.history(name, "index")]:
            raise NearkinError(f"The index {brief(name)} has no version {number}. Name one from its history.")
        with self._link.writing(f"index {name}", upgrade=False) as connection:
            connection.execute(chunks.delete().filter_by(name=name, version=number))
            emptied = versions.update().values(content=None)
            connection.execute(emptied.filter_by(kind="index", name=name, version=number))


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


def _read_chunks(connection: sa.Connection, saved: Saved) -> Array:
    size, checksums = saved.content["bytes"], saved.content["checksums"]
    starts = range(0, size, CHUNK_BYTES)
    if len(starts) != len(checksums):
        raise ValueError("its size is wrong")
    data = np.empty(size, np.uint8)
    # A query for each chunk keeps the driver from holding a second copy of them all.
    query = sa.select(chunks.c.data).filter_by(name=saved.about.name, version=saved.about.version)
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


def _place(chunk: bytes | None, room: Array) -> int | None:
    """Copy a chunk into its room, and give its checksum; None if it does not fit."""
    if chunk is None or len(chunk) != len(room):
        return None
    room[:] = np.frombuffer(chunk, np.uint8)
    return zlib.crc32(chunk)
