"""Dates as people write them: in any order, with months by number or by English name, and with or without a time."""

import re
from collections.abc import Set
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Self

import polars as pl

from nearkin.data.cells import plain_cell
from nearkin.files.source import File, option
from nearkin.files.written import Written

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}([-/., ]+){_PART}[-/., ]+([0-9]{{1,4}})"
    r"(?:[t, ]+([0-9]{1,2})(:[0-9:.,]+)\s*([ap]m)?\s*(z|utc|gmt|[-+][0-9:]+)?)?$"
)
_PARTS = re.compile(_DATE)
_THREE_PAIRS = re.compile(r"[0-9]{2}(\W[0-9]{2}){2}")
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)?$"
_FIRST_YEAR_OF_THE_LAST_CENTURY = 69
"""As in POSIX, 68 means 2068 and 69 means 1969."""
_YEARS_PLANNED_AHEAD = 10


@dataclass(frozen=True)
class Dates:
    """A column that holds mostly dates, before the order of day and month is known."""

    column: Written
    readings: dict[str, dict[str, date]]
    """For each order, the date of every value that makes sense in it."""

    @classmethod
    def of(cls, column: Written, filled: int, order: str | None) -> Self | None:
        """None unless over half of the `filled` cells are dates."""
        cells = column.cells
        alike = cells.filter(cells.str.contains(_DATE))
        if 2 * len(alike) <= filled:
            return None
        found = list(filter(None, map(_PARTS.match, alike.unique(maintain_order=True))))
        readings = {
            candidate: {parts[0]: moment for parts in found if (moment := _moment(parts, candidate))}
            for candidate in ([order] if order else ["dmy", "mdy"])
        }
        readable = alike.is_in(list(set().union(*readings.values()))).sum()
        return cls(column, readings) if 2 * readable > filled else None

    @property
    def order(self) -> str | None:
        """The order in which every date makes sense, if only one does."""
        either = set().union(*self.readings.values())
        orders = [order for order, reading in self.readings.items() if len(reading) == len(either)]
        return orders[0] if len(orders) == 1 else None

    def plain(self, file: File, elsewhere: Set[str | None]) -> pl.Series:
        """The cells, with dates written as in ISO 8601. `elsewhere` has the orders of the file's columns."""
        reading = self.readings[self.order or self._likely_order(file, elsewhere - {None})]
        self._check_years(file, {value: day.year for value, day in reading.items() if f"{day.year:04}" not in value})
        return self.column.cells.replace(list(reading), [moment.isoformat() for moment in reading.values()])

    def _check_years(self, file: File, years: dict[str, int]) -> None:
        """Report doubts about the `years` that were written with two digits."""
        if late := [value for value, year in years.items() if year > date.today().year + _YEARS_PLANNED_AHEAD]:
            file.warn(
                f"{self.column.locate(late[0])} is read as the year {years[late[0]]}. "
                f"If it means {years[late[0]] - 100}, write the years with four digits."
            )
        if file.dates is None and years and all(map(_THREE_PAIRS.match, years)):
            # A table has more days in it than years, as a rule.
            other = [_moment(parts, "ymd") for parts in filter(None, map(_PARTS.match, years))]
            if all(other) and len({day.year for day in other if day}) < len(set(years.values())):
                value = next(iter(years))
                file.warn(
                    f"{self.column.locate(value)} is read as the year {years[value]}. If the year comes first, give "
                    f"{option('dates', 'ymd')}. To confirm that it comes last, give dmy or mdy."
                )

    def _likely_order(self, file: File, orders: Set[str | None]) -> str:
        day_first, month_first = self.readings["dmy"], self.readings["mdy"]
        choice = f"Give {option('dates', 'dmy')} or {option('dates', 'mdy')}, or keep it as written with --text."
        if day_first.keys() != month_first.keys():
            one, other = min(day_first.keys() - month_first.keys()), min(month_first.keys() - day_first.keys())
            raise file.error(
                f"{self.column.locate(one)} has the day first, but {other!r} has the month first. {choice}"
            )
        doubtful = [value for value, moment in day_first.items() if moment != month_first[value]]
        if doubtful and len(orders) != 1:
            raise file.error(f"{self.column.locate(doubtful[0])} may have the day or the month first. {choice}")
        return "mdy" if "mdy" in orders else "dmy"


def to_dates(cells: pl.Series) -> pl.Series | None:
    """The cells as dates, or as moments if any has a time. None unless all are plain ISO text."""
    if not cells.str.contains(_ISO).all() or cells.str.starts_with("0000").any():  # Python has no year 0.
        return None
    timed = cells.str.contains(":")
    whole = cells.zip_with(timed, cells + "T00:00:00").str.replace(" ", "T", literal=True)
    moments = whole.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    if moments.count() < cells.count():
        return None
    return moments if (moments.dt.time() != time()).any() else moments.dt.date()


def _moment(parts: re.Match[str], order: str) -> date | None:
    first, mark, second, third, hour, rest, half, zone = (part.lower() for part in parts.groups(""))
    if first in _MONTH:
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second in _MONTH:
        order = order.replace("mdy", "dmy")
    elif mark != "/" and len(third) < 4 and len(first + second + third) < 6:
        return None  # 1.2.10 is a version.
    written = dict(zip(order, (first, second, third), strict=True))
    try:
        year = int(written["y"])
        if len(written["y"]) == 2:
            year += 1900 if year >= _FIRST_YEAR_OF_THE_LAST_CENTURY else 2000
        day = date(year, _MONTH.get(written["m"]) or int(written["m"]), int(written["d"]))
        if len(written["y"]) not in (2, 4):
            return None
        if not hour:
            return day
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        moment: datetime = plain_cell(
            datetime.fromisoformat(f"{day}T{hours:02}{rest}{'Z' if zone.isalpha() else zone}")
        )
    except (ValueError, OverflowError):
        return None
    return moment
