"""Indexes, saved as their snapshots."""

from collections.abc import Iterable
from typing import Any

from nearkin import Index, NearkinError, Stack
from nearkin.index.snapshot import FieldSnapshot, Moment, Snapshot, restore
from nearkin.kit import brief
from nearkin.registry import to_metric
from nearkin.stack.field import nested_metrics
from nearkin_storage.cache.signatures import SignatureCache
from nearkin_storage.files import file_digests
from nearkin_storage.packing import Packer, Unpackable, unpack
from nearkin_storage.saved import format_1
from nearkin_storage.saved.catalog import Catalog, refusing_damage, split_reference
from nearkin_storage.saved.chunks import manifest_of, read_chunks, write_chunks
from nearkin_storage.saved.needs import build_shared, changes_in, check_installed, needs_of, with_saved_defaults
from nearkin_storage.sql.schema import chunks, versions

_REMEDY = "Leave it out, or use text, numbers, dates, arrays, networkx graphs, or lists, sets and dicts of those."
_WAYS_ON = "Put back what it was made with, or pass allow_changed=True to fit the changed fields again."


class Indexes(Catalog, SignatureCache):
    def save_index(self, name: str, index: Index, note: str = "", *, columns: bool | Iterable[str] = False) -> int:
        if not isinstance(index, Index):
            raise NearkinError(f"{brief(index)} is not an index. Give what a stack's fit returns.")
        needs, software = needs_of(index.stack)
        snapshot = Moment(index, columns).whole()
        # An option that does not survive as plain data must fail now, and not for a reader.
        metrics = [to_metric(field["metric"]) for field in snapshot.fields]
        files = {path: digest for metric in metrics for path, digest in file_digests(metric).items()}
        pieces = _pack(snapshot)
        content = manifest_of(pieces) | {"software": software, "files": files}
        with self._saving("index", name, content, note, needs) as (connection, version):
            write_chunks(connection, name, version, pieces)
        return version

    def load_index(
        self, name: str, version: int | None = None, *, allow_files: bool = False, allow_changed: bool = False
    ) -> Index:
        with self._link.reading() as connection:
            saved = self._find(connection, "index", name, version)
            with refusing_damage(saved.title):
                check_installed(saved.about.needs)
                data = read_chunks(connection, saved.about, saved.content)
        with refusing_damage(saved.title):
            if saved.format == 1:
                snapshot, software, files = format_1.index(unpack(data), saved.about.needs)
            else:
                snapshot, software, files = _unpack(data), saved.content["software"], saved.content["files"]
            changes = changes_in(saved.about.needs, software)
            if changes and not allow_changed:
                raise NearkinError(f"{next(iter(changes.values()))} {_WAYS_ON}")
            changed = {need.name for need in changes if need.kind == "metric"}

            stack = build_shared(Stack.from_dict, with_saved_defaults(snapshot.stack, software), allow_files)
            for field in snapshot.fields:
                metric = build_shared(to_metric, with_saved_defaults(field["metric"], software), allow_files)
                edited = [path for path, digest in file_digests(metric).items() if files.get(path) != digest]
                if edited and not allow_changed:
                    raise NearkinError(f"the file {brief(edited[0])} has changed since it was saved. {_WAYS_ON}")
                field["metric"] = metric
                # Otherwise queries would be encoded in a new way, and compared with rows encoded in the old.
                if edited or any(inner.name in changed for inner in nested_metrics(metric)):
                    field["stats"] = None
            return restore(snapshot._replace(stack=stack), self.privately())  # type: ignore[arg-type]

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


def _pack(snapshot: Snapshot) -> list[bytes | memoryview]:
    packer = Packer()

    def outline(value: Any, what: str) -> Any:
        try:
            return packer.outline(value)
        except Unpackable as error:
            raise NearkinError(f"Cannot save {what}: {error}. {_REMEDY}") from None
        except RecursionError:
            raise NearkinError(f"Cannot save {what}: a value contains itself, or is nested too deep.") from None

    def outline_field(field: FieldSnapshot) -> Any:
        try:
            return packer.outline(field)
        except (Unpackable, RecursionError):  # A plugin's own objects are made again from the cells.
            return outline(field | {"encoding": None}, f"the statistics of the field {brief(field['name'])}")

    columns = [outline([name, parts], f"the column {brief(name)}") for name, parts in snapshot.columns.items()]
    stack, ids = outline(snapshot.stack, "the stack"), outline(snapshot.ids, "the ids")
    fields = [outline_field(field) for field in snapshot.fields]
    return list(packer.pieces([stack, ids, columns, packer.outline(snapshot.unsaved), fields]))


def _unpack(data: Any) -> Snapshot:
    stack, ids, columns, unsaved, fields = unpack(data)
    return Snapshot(stack, ids, dict(columns), unsaved, fields)
