"""An index's bytes: a whole snapshot, or the changes to one."""

from typing import Any

from nearkin import NearkinError
from nearkin.index.snapshot import Changes, FieldSnapshot, Snapshot
from nearkin.kit import Array, brief
from nearkin_storage.packing import Packer, Unpackable, unpack

_REMEDY = "Leave it out, or use text, numbers, dates, arrays, networkx graphs, or lists, sets and dicts of those."


def pack_layer(layer: Snapshot | Changes) -> list[bytes | memoryview]:
    packer = Packer()
    snapshot, *layout = layer if isinstance(layer, Changes) else [layer]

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

    assert isinstance(snapshot, Snapshot)
    columns = [outline([name, parts], f"the column {brief(name)}") for name, parts in snapshot.columns.items()]
    stack, ids = outline(snapshot.stack, "the stack"), outline(snapshot.ids, "the ids")
    fields = [outline_field(field) for field in snapshot.fields]
    return list(packer.pieces([stack, ids, columns, packer.outline(snapshot.unsaved), fields, *packer.outline(layout)]))


def unpack_layer(data: Array) -> Any:
    stack, ids, columns, unsaved, fields, *layout = unpack(data)
    snapshot = Snapshot(stack, ids, dict(columns), unsaved, fields)
    return Changes(snapshot, *layout) if layout else snapshot
