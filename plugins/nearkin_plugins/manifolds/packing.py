"""Another metric's encoded values as plain data and arrays, which is all that statistics may hold."""

from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Bundle, Ints, Ragged, digest, objects


def pack(encoded: Any) -> dict[str, Any]:
    if isinstance(encoded, Bundle):
        return {"bundle": {name: pack(part) for name, part in vars(encoded).items()}}
    if isinstance(encoded, Ragged):
        return {"ragged": pack(encoded.data), "offsets": encoded.offsets}
    return {"objects": encoded.tolist()} if encoded.dtype == object else {"array": encoded}


def unpack(packed: dict[str, Any]) -> Any:
    if "bundle" in packed:
        return Bundle(**{name: unpack(part) for name, part in packed["bundle"].items()})
    if "ragged" in packed:
        return Ragged(unpack(packed["ragged"]), packed["offsets"])
    return objects(packed["objects"]) if "objects" in packed else packed["array"]


def content_keys(encoded: Any) -> Ints:
    """A 64-bit hash of each encoded value."""
    try:
        digests = [digest(_content(encoded[position]))[:8] for position in range(len(encoded))]
    except TypeError as error:
        raise nk.NearkinError(f"The `base` metric has to encode values as arrays or plain data: {error}.") from None
    return np.frombuffer(b"".join(digests), "<i8").astype(np.int64)


def _content(value: Any) -> Any:
    if isinstance(value, Bundle):
        return {name: _content(part) for name, part in vars(value).items()}
    return pack(value) if isinstance(value, Ragged) else value
