"""Stacks and indexes as schema 1 held them, in today's form.

They are converted as they are read, so no saved version is ever rewritten, and a read-only database opens too.
"""

import math
from collections.abc import Iterable
from typing import Any

from nearkin.database import Need
from nearkin.index.snapshot import FieldSnapshot, Snapshot
from nearkin.kit import Bundle, Ragged, objects
from nearkin.stack.needs import offered, version_of
from nearkin_storage.saved.needs import Software

_DIGITS_OF_A_SCORE = 1e9


def stack(spec: dict[str, Any]) -> dict[str, Any]:
    """It recorded no versions or defaults, and left every gap out."""
    return {"spec": {**spec, "on_gap": "skip"}, "software": {}}


def index(unpacked: list[Any], needs: Iterable[Need]) -> tuple[Snapshot, Software, dict[str, str]]:
    """The snapshot, the versions of its metrics, and the digests of their files."""
    (spec, metrics), listed, ids, saved_fields = unpacked
    columns = {name: dict(zip(("values", "codes", "order", "zone", "single"), p, strict=False)) for name, *p in listed}
    # A built-in metric can always use its older statistics, but its encodings may have changed.
    built_in = {
        need.name: version_of(entry.cls)
        for need in needs
        if need.kind == "metric" and need.package == "nearkin" and (entry := offered("metric", need.name))
    }
    fields: list[FieldSnapshot] = []
    versions: dict[str, int] = {}
    files: dict[str, str] = {}
    for metric, (fitted, encoding) in zip(metrics, saved_fields, strict=True):
        outdated = {name for name, version in fitted["versions"].items() if built_in.get(name, version) != version}
        stale = _is_shaped(fitted["stats"]) and outdated - {metric["metric"]}  # They hold its base's encodings.
        blanks = any(_has_blanks(columns[name]["values"]) for name in fitted["columns"])
        field = FieldSnapshot(
            name=fitted["name"],
            columns=fitted["columns"],
            metric=metric,
            stats=None if stale or _lost_digits(metric, fitted["stats"]) else _statistics(fitted["stats"]),
            typical=None,
            encoding=None if outdated or blanks else encoding,
        )
        fields.append(field)
        versions |= fitted["versions"]
        files |= fitted["files"]
    made_with = {name: {"version": built_in.get(name, version), "defaults": {}} for name, version in versions.items()}
    named_ids = dict(zip(("values", "column", "issued"), ids, strict=True))
    return Snapshot(stack(spec)["spec"], named_ids, columns, [], fields), {"metric": made_with}, files


def _has_blanks(cells: Any) -> bool:
    """Blank text was a value to some metrics, and is now a gap to all."""
    return cells.dtype == object and any(isinstance(cell, str) and not cell.strip() for cell in cells.flat)


def _lost_digits(metric: dict[str, Any], stats: dict[str, Any]) -> bool:
    """Whether `numeric` rounded long integers by enough to spoil their scores."""
    if metric["metric"] != "numeric" or stats.get("kind") != "number":
        return False
    largest, unit = max(-stats["low"], stats["high"]), metric.get("scale") or stats["high"] - stats["low"]
    return bool(largest >= 2**53 and unit < _DIGITS_OF_A_SCORE * math.ulp(largest))


def _statistics(stats: Any) -> Any:
    """The metrics that are shaped by their fitted rows kept those rows' encodings as nested dicts."""
    if not isinstance(stats, dict):
        return stats
    shaped = _is_shaped(stats)
    return {key: _encoded(part) if shaped and key == "points" else _statistics(part) for key, part in stats.items()}


def _is_shaped(stats: dict[str, Any]) -> bool:
    return stats.keys() >= {"base", "points", "keys", "counts"} and isinstance(stats["points"], dict)


def _encoded(nested: dict[str, Any]) -> Any:
    if "bundle" in nested:
        return Bundle(**{name: _encoded(part) for name, part in nested["bundle"].items()})
    if "ragged" in nested:
        return Ragged(_encoded(nested["ragged"]), nested["offsets"])
    return objects(nested["objects"]) if "objects" in nested else nested["array"]
