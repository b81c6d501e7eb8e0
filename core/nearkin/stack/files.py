"""A stack's spec as TOML or JSON."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from nearkin.errors import NearkinError, brief
from nearkin.files.source import File
from nearkin.runtime.writing import whole_file


def read_spec(path: str | PathLike[str]) -> Any:
    file = File(path)
    text = file.decoded(file.as_utf8(file.content()))
    # No TOML starts with a brace, and a stack that comes through a pipe has no name to go by.
    as_json = _is_json(path) or text.lstrip().startswith("{")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats) if as_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise NearkinError(f"{path} is not valid {'JSON' if as_json else 'TOML'}: {_quoting(error, text)}.") from None


def _quoting(error: Exception, text: str) -> str:
    """A parser's complaint and the line that it names, in which a fault such as a no-break space then shows."""
    line = re.search(r"line (\d+),? column", str(error))
    return f"{error}, in {brief(text.split(chr(10))[int(line[1]) - 1])}" if line else str(error)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets a later key replace an earlier one, which would lose a field."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {brief(key)} is repeated")
    return dict(pairs)


def write_spec(path: str | PathLike[str], spec: dict[str, Any], reasons: Mapping[str, str]) -> None:
    text = to_json(spec) if _is_json(path) else to_toml(spec, reasons)
    with whole_file(path, "the stack file") as file:
        file.write(text.encode())


def to_json(spec: dict[str, Any]) -> str:
    return _escaped(json.dumps(spec, indent=2, ensure_ascii=False)) + "\n"


def to_toml(spec: dict[str, Any], reasons: Mapping[str, str]) -> str:
    """The spec with each field's reason as a comment above it, and the columns left out at the end."""
    try:
        parts = [tomli_w.dumps({key: value for key, value in spec.items() if key != "fields"})]
        for name, field in spec["fields"].items():
            parts.append(_comment(reasons.get(name)) + tomli_w.dumps({"fields": {name: field}}))
    except TypeError as error:
        raise NearkinError(f"TOML cannot hold this stack ({error}). Save it as JSON.") from None
    left_out = [_comment(f"Left out {name!r}: {why}") for name, why in reasons.items() if name not in spec["fields"]]
    return _escaped("\n".join([*parts, "".join(left_out)] if left_out else parts))


def _escaped(written: str) -> str:
    """Both writers leave in the controls above ASCII, which a terminal would obey."""
    return re.sub(r"[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", written)


def _comment(text: str | None) -> str:
    return f"# {''.join(c if c.isprintable() else ' ' for c in text)}\n" if text else ""


def _is_json(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".json"
