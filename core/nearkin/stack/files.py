"""A stack's spec as TOML or JSON."""

import json
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from nearkin.contracts.errors import NearkinError


def read_spec(path: str | PathLike[str]) -> Any:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        return json.loads(text) if _is_json(path) else tomllib.loads(text)
    except OSError as error:
        raise NearkinError(f"Cannot read the stack file {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise NearkinError(f"{path} is not valid {'JSON' if _is_json(path) else 'TOML'}: {error}") from None


def write_spec(path: str | PathLike[str], spec: dict[str, Any], reasons: Mapping[str, str]) -> None:
    text = to_json(spec) if _is_json(path) else to_toml(spec, reasons)
    try:
        Path(path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise NearkinError(f"Cannot write the stack file {path}: {error.strerror}.") from None


def to_json(spec: dict[str, Any]) -> str:
    return json.dumps(spec, indent=2, ensure_ascii=False) + "\n"


def to_toml(spec: dict[str, Any], reasons: Mapping[str, str]) -> str:
    """The spec with each field's reason as a comment above it, and the columns left out at the end."""
    try:
        parts = [tomli_w.dumps({"combine": spec["combine"]})]
        for name, field in spec["fields"].items():
            parts.append(_comment(reasons.get(name)) + tomli_w.dumps({"fields": {name: field}}))
    except TypeError as error:
        raise NearkinError(f"TOML cannot hold this stack ({error}). Save it as JSON.") from None
    left_out = [_comment(f"Left out {name!r}: {why}") for name, why in reasons.items() if name not in spec["fields"]]
    return "\n".join([*parts, "".join(left_out)] if left_out else parts)


def _comment(text: str | None) -> str:
    return f"# {''.join(c if c.isprintable() else ' ' for c in text)}\n" if text else ""


def _is_json(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".json"
