"""How far an index has read a table that has a column of change times."""

import heapq
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from nearkin import Index, NearkinError
from nearkin.kit import brief
from nearkin_storage.packing import pack, unpack

OVERLAP = 1000
"""So many of the newest rows are read again, since a transaction may commit after others with later times."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_SECONDS_IN_A_DAY, _SECONDS_OF_SLACK = 86_400, 2


class Mark(NamedTuple):
    source: str
    """Stands for the database, the table and the column."""
    since: Any
    """The next read takes the rows that changed after this."""
    latest: Any
    ties: int | None
    """If `since` is the latest time, how many rows have it; or 0, if the clock says that more may yet get it."""
    turnover: int = 0
    """The index's own, which shows whether anything else has changed it."""

    @classmethod
    def after(cls, source: str, times: Sequence[Any], began: float, last: Self | None) -> Self | None:
        """The mark of a read that `began` at some moment, and gave rows with these times. None for a small table."""
        newest = _newest(times)
        if last is None and len(newest) <= OVERLAP:
            return None
        since = newest[OVERLAP] if len(newest) > OVERLAP else last.since  # type: ignore[union-attr]
        latest = newest[0] if newest else since
        if last is not None:  # Each change is read twice, which covers a transaction as long as the wait in between.
            since = min(since, last.latest)
        if since != latest:
            return cls(source, since, latest, None)
        ties = times.count(since) if newest else last.ties  # type: ignore[union-attr]
        return cls(source, since, latest, 0 if _is_now(since, began) else ties)

    def to_text(self) -> str:
        return pack(list(self)).hex()

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(*unpack(np.frombuffer(bytes.fromhex(text), np.uint8)))


MARKS: WeakKeyDictionary[Index, Mark | None] = WeakKeyDictionary()
"""A mark lasts as long as its index, and is saved with it."""


def _newest(times: Sequence[Any]) -> list[Any]:
    filled = [moment for moment in times if moment is not None]
    try:
        newest = heapq.nlargest(OVERLAP + 1, reversed(filled))
    except TypeError:
        raise NearkinError("The change times are a mix of text and numbers. Write them all in one way.") from None
    for moment in newest:
        if not (_ISO.match(moment) if isinstance(moment, str) else isinstance(moment, date | int | float | Decimal)):
            raise NearkinError(f"A change time is a time, a number or text like 2024-03-01 12:00, not {brief(moment)}.")
    return newest


def _is_now(moment: Any, began: float) -> bool:
    """Whether a change time may name the second or the day in which a read began, in UTC or in local time."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(moment)) if isinstance(moment, str | date) else moment
    if not isinstance(moment, datetime):
        return isinstance(moment, str) or began - _SECONDS_OF_SLACK <= moment <= time.time()
    readings = [moment] if moment.tzinfo else [moment.replace(tzinfo=UTC), moment]
    slack = 2 * _SECONDS_IN_A_DAY if moment.time() == datetime.min.time() else _SECONDS_OF_SLACK
    return moment.year > 1970 and any(abs(reading.timestamp() - began) <= slack for reading in readings)
