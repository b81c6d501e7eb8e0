"""The times of facts: a span to keep, and the periods of a series. Times with a zone count in UTC."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any, get_args

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.database import Every
from nearkin.kit import brief, unknown

MOST_PERIODS = 10_000

_SQLITE_STARTS = {"day": [], "week": ["-6 days", "weekday 1"], "month": ["start of month"], "year": ["start of year"]}


class Timeline:
    """The facts from `since` up to, and not including, `until`."""

    def __init__(self, connection: sa.Connection, column: sa.ColumnElement[Any], since: Any, until: Any) -> None:
        self._column, self._in_sqlite = column, connection.dialect.name == "sqlite"
        self._zoned = bool(getattr(column.type, "timezone", False))
        self.since, self.until = _moment("since", since), _moment("until", until)
        if self.since and self.until and self.since >= self.until:
            raise NearkinError(f"`since` is {self.since}, which is not before `until`, {self.until}.")
        if self._in_sqlite:  # It reads a number as a Julian day, and anything else that is no time as NULL.
            text = sa.cast(column, sa.Text)
            unread = sa.func.julianday(text).is_(None) | (sa.func.substr(text, 5, 1) != "-")
            if (
                stray := connection.scalar(sa.select(text).where(sa.func.trim(text) != "", unread).limit(1))
            ) is not None:
                raise NearkinError(
                    f"The column {brief(column.key)} holds {brief(stray)}, and not a time like 2024-03-01."
                )

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        column: Any = self._column
        if self._in_sqlite:
            column = sa.func.julianday(column)
        elif not isinstance(column.type, sa.Date | sa.DateTime):
            column = sa.cast(column, sa.DateTime)
        after = [] if self.since is None else [column >= self._bound(self.since)]
        return after if self.until is None else [*after, column < self._bound(self.until)]

    def period(self, every: Every) -> sa.ColumnElement[Any]:
        """The first day of each fact's period."""
        if every not in get_args(Every):
            raise unknown("period", every, get_args(Every))
        if self._in_sqlite:
            return sa.func.date(self._column, *map(_constant, _SQLITE_STARTS[every]))
        moment = sa.func.timezone(_constant("UTC"), self._column) if self._zoned else sa.cast(self._column, sa.DateTime)
        return sa.cast(sa.func.date_trunc(_constant(every), moment), sa.Date)

    def places(self, every: Every, starts: set[Any]) -> tuple[dict[Any, int], int]:
        """Where each of the periods that have facts is in a series, and the length of one."""
        numbers = {start: _number(date.fromisoformat(str(start)), every) for start in starts}
        first = _number(self.since, every) if self.since else min(numbers.values(), default=0)
        last = _number(self.until - timedelta.resolution, every) if self.until else max(numbers.values(), default=-1)
        if (length := last - first + 1) > MOST_PERIODS:
            raise NearkinError(
                f"A series may have {MOST_PERIODS:,} {every}s, not {length:,}. Give `since` and `until`."
            )
        return {start: number - first for start, number in numbers.items()}, length

    def _bound(self, moment: datetime) -> Any:
        if self._in_sqlite:
            return sa.func.julianday(moment.isoformat())
        return sa.literal(moment.replace(tzinfo=UTC) if self._zoned else moment, sa.DateTime(self._zoned))


def _constant(word: str) -> sa.ColumnElement[Any]:
    """One of our own words. As a parameter, it would make a GROUP BY differ from the column that it repeats."""
    return sa.literal_column(f"'{word}'")


def _moment(option: str, given: Any) -> datetime | None:
    if given is None:
        return None
    try:
        moment = datetime.fromisoformat(given) if isinstance(given, str) else given
        moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    except (ValueError, TypeError):
        raise NearkinError(f"`{option}` is a date or a time, such as '2024-03-01', not {brief(given)}.") from None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _number(day: date, every: Every) -> int:
    days = day.toordinal() - 1  # Day 1 was a Monday.
    return {"day": days, "week": days // 7, "month": 12 * day.year + day.month, "year": day.year}[every]
