"""Time zones. A column holds its zone as text: a name such as "Europe/Berlin", or an offset such as "UTC+05:30"."""

import re
from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):(\d\d)")
_ZONES_BY_OFFSET = {
    "-09:30": "Pacific/Marquesas",
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+08:45": "Australia/Eucla",
    "+09:30": "Australia/Darwin",
}
"""Zones that keep all year an offset that is no whole number of hours."""
_ZONE_FILE = re.compile(r"tzfile\('(?:.*zoneinfo/)?(.+)'\)")


def zone_name(zone: tzinfo) -> str:
    """The text for a zone of any library. One with no name and no fixed offset, such as the local one, is UTC."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # From zoneinfo, or from pytz.
        return str(name)
    if file := _ZONE_FILE.fullmatch(repr(zone)):  # Dateutil tells its zone's name in no other way.
        return str(zone_of(file[1]))
    return "UTC" if (offset := zone.utcoffset(None)) is None else timezone(offset).tzname(None)


def zone_of(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups()
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return UTC


def polars_zone(name: str) -> str:
    """A zone by a name that polars knows, which a bare offset lacks. UTC if there is none."""
    if offset := _OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups()
        # The names in Etc count westward.
        whole = f"Etc/GMT{-int(sign + hours):+}"
        name = whole if minutes == "00" else _ZONES_BY_OFFSET.get(f"{sign}{hours}:{minutes}", "UTC")
    return str(zone_of(name))
