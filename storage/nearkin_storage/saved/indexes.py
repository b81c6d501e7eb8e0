"""Indexes, each saved whole, or as its changes to an earlier version that was: its base."""

import json
import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa

from nearkin import Index, NearkinError, Stack
from nearkin.database import Need
from nearkin.index.snapshot import Changes, Moment, Snapshot, brought_up_to, flattened, restore
from nearkin.kit import Array, brief
from nearkin.registry import to_metric
from nearkin.stack.field import nested_metrics
from nearkin_storage.cache.signatures import SignatureCache
from nearkin_storage.files import file_digests
from nearkin_storage.marks import MARKS, Mark
from nearkin_storage.packing import unpack
from nearkin_storage.saved import format_1
from nearkin_storage.saved.catalog import Catalog, Saved, check_labels, refusing_damage, split_reference
from nearkin_storage.saved.chunks import manifest_of, read_chunks, write_chunks
from nearkin_storage.saved.layers import pack_layer, unpack_layer
from nearkin_storage.saved.needs import build_shared, changes_in, check_installed, needs_of, with_saved_defaults
from nearkin_storage.sql.migrations import checksum_of
from nearkin_storage.sql.schema import chunks, versions

_WAYS_ON = "Put back what it was made with, or pass allow_changed=True to fit the changed fields again."
_SHARED_WITH_A_BASE = ("token", "columns", "software", "files")


class Draft(NamedTuple):
    """A version that is ready to write."""

    moment: Moment
    needs: list[Need]
    about: dict[str, Any]
    """Its content, apart from the manifest of its bytes."""
    pieces: list[bytes | memoryview]

    def made_whole(self) -> "Draft":
        snapshot = self.moment.whole()
        for field in snapshot.fields:
            to_metric(field["metric"])  # An option that does not survive as plain data must fail now, not for a reader.
        pieces = pack_layer(snapshot)
        self.moment.saved_as(token := secrets.token_hex(16))
        return self._replace(about=self.about | {"token": token, "base": None}, pieces=pieces)


class Indexes(Catalog, SignatureCache):
    def save_index(
        self, name: str, index: Index, note: str = "", *, columns: bool | Iterable[str] = False, whole: bool = False
    ) -> int:
        if not isinstance(index, Index):
            raise NearkinError(f"{brief(index)} is not an index. Give what a stack's fit returns.")
        check_labels(name, note)
        draft = self._draft(name, index, columns, whole)
        with self._link.writing(f"index {name}") as connection:
            return self._commit(connection, name, draft, note)

    def load_index(
        self, name: str, version: int | None = None, *, allow_files: bool = False, allow_changed: bool = False
    ) -> Index:
        return self._load_index(name, version, self.privately(), allow_files, allow_changed)

    def delete_index(self, name: str, version: int | None = None) -> None:
        name, number = split_reference(name, version)
        if number is None:
            raise NearkinError(f"Say which version of the index {brief(name)} to delete, as NAME@VERSION.")
        if number not in [about.version for about in self.history(name, "index")]:
            raise NearkinError(f"The index {brief(name)} has no version {number}. Name one from its history.")
        with self._link.writing(f"index {name}", upgrade=False) as connection:
            for later, content in self._contents(connection, name).items():
                if content.get("base") == number:
                    self._make_whole(connection, self._find(connection, "index", name, later))
            self._erase(connection, name, number)

    # Saving

    def _draft(self, name: str, index: Index, columns: Any, whole: bool, trusted: bool = False) -> Draft:
        mark, moment = MARKS.get(index), Moment(index, columns)
        needs, software = needs_of(moment.stack)
        files = {path: digest for metric in moment.metrics for path, digest in file_digests(metric).items()}
        about = {"token": moment.origin, "columns": moment.columns, "software": software, "files": files}
        draft = Draft(moment, needs, about | {"turnover": moment.turnover, "mark": mark and mark.to_text()}, [])
        if whole or (changes := moment.changes()) is None or (base := self._base_for(name, about, trusted)) is None:
            return draft.made_whole()
        return draft._replace(about=draft.about | {"base": base}, pieces=pack_layer(changes))

    def _base_for(self, name: str, about: dict[str, Any], trusted: bool) -> int | None:
        """The version that an index came from, if it is still there and is not damaged."""
        with suppress(NearkinError, ValueError), self._link.reading() as connection:
            latest = self._find(connection, "index", name, None)
            base = self._base_of(connection, latest)
            if all(base.content.get(key) == about[key] for key in _SHARED_WITH_A_BASE):
                if not trusted:
                    read_chunks(connection, base.about, base.content)
                return base.about.version
        return None

    def _commit(self, connection: sa.Connection, name: str, draft: Draft, note: str) -> int:
        if draft.about["base"] not in (None, *self._numbers(connection, "index", name)):  # It has just been deleted.
            draft = draft.made_whole()
        version = self._add(connection, "index", name, manifest_of(draft.pieces) | draft.about, note, draft.needs)
        write_chunks(connection, name, version, draft.pieces)
        return version

    # Loading

    def _load_index(
        self, name: str, version: int | None, store: Any, allow_files: bool, allow_changed: bool = False
    ) -> Index:
        with self._link.reading() as connection:
            saved = self._find(connection, "index", name, version)
            with refusing_damage(saved.title):
                check_installed(saved.about.needs)
                layers = self._read_layers(connection, saved)
        with refusing_damage(saved.title):
            if saved.format == 1:
                later, (snapshot, software, files) = None, format_1.index(unpack(layers[0]), saved.about.needs)
            else:
                (snapshot, later), software, files = (
                    _unpacked(layers),
                    saved.content["software"],
                    saved.content["files"],
                )
            changes = changes_in(saved.about.needs, software)
            if changes and not allow_changed:
                raise NearkinError(f"{next(iter(changes.values()))} {_WAYS_ON}")
            changed = {need.name for need in changes if need.kind == "metric"}

            stack = build_shared(Stack.from_dict, with_saved_defaults(snapshot.stack, software), allow_files)
            token = saved.content.get("token")
            for field in snapshot.fields:
                metric = build_shared(to_metric, with_saved_defaults(field["metric"], software), allow_files)
                edited = [path for path, digest in file_digests(metric).items() if files.get(path) != digest]
                if edited and not allow_changed:
                    raise NearkinError(f"the file {brief(edited[0])} has changed since it was saved. {_WAYS_ON}")
                field["metric"] = metric
                # Otherwise queries would be encoded in a new way, and compared with rows encoded in the old.
                if edited or any(inner.name in changed for inner in nested_metrics(metric)):
                    field["stats"] = token = None
            if later is not None and token is None:
                snapshot, later = flattened(snapshot, later), None
            index = restore(snapshot._replace(stack=stack), store, later, token, saved.content.get("turnover", 0))
            MARKS[index] = Mark.from_text(mark) if (mark := saved.content.get("mark")) else None
            return index

    def _base_of(self, connection: sa.Connection, saved: Saved) -> Saved:
        number = saved.content.get("base")
        return saved if number is None else self._find(connection, "index", saved.about.name, number)

    def _read_layers(self, connection: sa.Connection, saved: Saved) -> list[Array]:
        base = self._base_of(connection, saved)
        return [
            read_chunks(connection, each.about, each.content) for each in ([saved] if base is saved else [base, saved])
        ]

    # Deleting

    def _contents(self, connection: sa.Connection, name: str) -> dict[int, dict[str, Any]]:
        """Each version's content, oldest first, apart from any that cannot be read."""
        contents = {}
        query = sa.select(versions.c.version, versions.c.content).filter_by(kind="index", name=name)
        for number, text in connection.execute(query.where(versions.c.content.is_not(None)).order_by("version")):
            with suppress(ValueError, TypeError):
                contents[number] = dict(json.loads(text))
        return contents

    def _make_whole(self, connection: sa.Connection, saved: Saved) -> None:
        """Let a version do without its base, so that deleting that leaves none of its own rows behind."""
        with refusing_damage(saved.title):
            snapshot, changes = _unpacked(self._read_layers(connection, saved))
            assert changes is not None
            pieces = pack_layer(flattened(snapshot, changes))
        name, number = saved.about.name, saved.about.version
        text = json.dumps(saved.content | manifest_of(pieces) | {"token": secrets.token_hex(16), "base": None})
        self._erase(connection, name, number, content=text, checksum=checksum_of("index", name, number, text))
        write_chunks(connection, name, number, pieces)

    def _erase(self, connection: sa.Connection, name: str, number: int, **in_its_place: Any) -> None:
        connection.execute(chunks.delete().filter_by(name=name, version=number))
        own = versions.update().filter_by(kind="index", name=name, version=number)
        connection.execute(own.values({"content": None} | in_its_place))


def _unpacked(layers: list[Array]) -> tuple[Snapshot, Changes | None]:
    snapshot, *later = map(unpack_layer, layers)
    return (brought_up_to(snapshot, later[0]), later[0]) if later else (snapshot, None)
