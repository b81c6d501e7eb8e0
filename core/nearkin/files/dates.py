"""Dates as people write them: in any order, with months by number or by English name, and with or without a time."""

import re
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from operator import itemgetter
from typing import Self

import polars as pl

from nearkin.data.cells import plain_cell
from nearkin.files.source import File, option
from nearkin.files.written import Written

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DAY = rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}([-/., ]+){_PART}[-/., ]+([0-9]{{1,4}})"
_CLOCK = r"[t, ]+([0-9]{1,2})(:[0-9:.,]+|[0-9]{4}[.0-9]*)\s*([ap]m)?\s*(z|utc|gmt|[-+][0-9:]+)?"
_ISO = r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z|[-+]\d\d:\d\d)?)?"
_ORDERS = {"ymd": itemgetter(0, 1, 2), "dmy": itemgetter(2, 1, 0), "mdy": itemgetter(2, 0, 1)}
_BIRTH = re.compile(r"(?i)born|birth|(\b|_)dob(\b|_)")
_LAST_YEAR, _YEARS_PLANNED_AHEAD = 2068, 10
"""As in POSIX, 69 means 1969."""


def quick_dates(cells: pl.Series, sample: pl.Series) -> pl.Series | None:
    """The cells parsed in the ISO form of the sample, with gaps for any in another."""
    if not len(sample) or not (form := re.fullmatch(_ISO, sample[0])):
        return None
    if form[1]:
        layout = f"%Y-%m-%d{form[1]}%H:%M:%S%.f{'%#z' if form[2] else ''}"
        moments = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        days = to_dates(moments.dt.replace_time_zone(None))
    else:
        days = cells.str.to_date("%Y-%m-%d", strict=False, cache=False)
    # Polars takes 24-01-15 for the year 24.
    return days if days.cast(pl.Date).is_between(date(1000, 1, 1), date.max).all() else None


def to_dates(cells: pl.Series) -> pl.Series:
    """Moments or their ISO text as dates, unless some have a time. With a typo among them, they stay text."""
    moments = cells
    if cells.dtype == pl.String:
        whole = cells.zip_with(cells.str.contains(":"), cells + "T00:00:00").set(
            ~cells.str.contains("^0{0,3}[1-9]"), None
        )
        moments = whole.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    if moments.count() < cells.count():
        return cells
    return moments if (moments.dt.time() != time()).any() else moments.dt.date()


@dataclass(frozen=True)
class Dates:
    """The distinct cells of a column that holds mostly dates, before the order of day and month is known."""

    column: Written
    texts: pl.Series
    parts: pl.DataFrame
    """Each one's day and time of day. Apart, they repeat, so that few need parsing."""
    readings: dict[str, dict[str, date]]
    """For each order, the date of every day that makes sense in it."""

    @classmethod
    def of(cls, file: File, column: Written, texts: pl.Series, stored: int) -> Self | None:
        """None unless at least half of the values are dates."""
        spelt = texts.str.to_lowercase().str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})t", "${1}-${2}-${3}t")
        day, clock = (re.sub(r"\((?!\?)", "(?:", pattern) for pattern in (_DAY, _CLOCK))
        parts = spelt.str.extract_groups(f"^(?<day>{day})(?<clock>{clock})?$").struct.unnest()
        days = parts["day"].drop_nulls().unique(maintain_order=True).to_list()
        orders = [file.dates] if file.dates else ["dmy", "mdy"]
        if not file.dates and days and all(re.fullmatch(r"\d\d(\W\d\d){2}", day) and _day(day, "ymd") for day in days):
            orders.append("ymd")
        readings = {order: {day: found for day in days if (found := _day(day, order))} for order in orders}
        readable = parts["day"].is_in(list(set().union(*readings.values()))).sum()
        if 2 * readable < texts.count() + stored:
            return None
        if not file.dates and "ymd" in readings and not _year_may_come_first(readings):
            del readings["ymd"]
        return cls(column, texts, parts, readings)

    @property
    def hint(self) -> str | None:
        """The order in which every date makes sense, if only one does."""
        either = set().union(*self.readings.values())
        orders = [order for order, reading in self.readings.items() if len(reading) == len(either)]
        return orders[0] if len(orders) == 1 else None

    def plain(self, file: File, hints: Set[str]) -> pl.Series:
        """The values, with dates written as in ISO 8601. `hints` has the orders of the file's columns."""
        days = self._in_their_century(file, self.readings[self.hint or self._likely_order(file, hints)])
        clocks = {clock: _since_midnight(clock) for clock in self.parts["clock"].drop_nulls().unique()}
        moments = self.parts["day"].replace_strict(days, default=None, return_dtype=pl.Date)
        if clocks:
            since = self.parts["clock"].replace_strict(clocks, default=timedelta(), return_dtype=pl.Duration("us"))
            return (moments.cast(pl.Datetime("us")) + since).dt.to_string("iso:strict").fill_null(self.texts)
        return moments.dt.to_string().fill_null(self.texts)

    def _locate(self, day: str) -> str:
        return self.column.locate(self.texts.filter(self.parts["day"] == day)[0])

    def _likely_order(self, file: File, hints: Set[str]) -> str:
        if (
            len(orders := hints & self.readings.keys()) == 1
            and self.readings["dmy"].keys() == self.readings["mdy"].keys()
        ):
            return min(orders)
        day_first, month_first = self.readings["dmy"], self.readings["mdy"]
        choice = f"Give {option('dates', 'dmy')} or {option('dates', 'mdy')}, or keep it as written with --text."
        if "ymd" in self.readings:
            day = next(iter(self.readings["ymd"]))
            raise file.error(f"{self._locate(day)} may have the year first, for --dates ymd, or last. {choice}")
        if day_first.keys() != month_first.keys():
            one, other = min(day_first.keys() - month_first.keys()), min(month_first.keys() - day_first.keys())
            raise file.error(f"{self._locate(one)} has the day first, but {other!r} has the month first. {choice}")
        if doubtful := [day for day, found in day_first.items() if found != month_first[day]]:
            raise file.error(f"{self._locate(doubtful[0])} may have the day or the month first. {choice}")
        return "dmy"

    def _in_their_century(self, file: File, days: dict[str, date]) -> dict[str, date]:
        """The dates, with two-digit years in the hundred that end with the last that the column can mean."""
        short = {day: found.year for day, found in days.items() if f"{found.year:04}" not in day}
        now, last = _this_year(), file.last_year
        late = [day for day, year in short.items() if year > now + _YEARS_PLANNED_AHEAD]
        planned = any(now < year <= now + _YEARS_PLANNED_AHEAD for year in short.values())
        if not last and (_BIRTH.search(self.column.name) or (late and not planned and min(short.values()) < 2000)):
            last = now
        if late and not last:
            raise file.error(
                f"{self._locate(late[0])} may be in {short[late[0]] - 100} or {short[late[0]]}. Name the latest year "
                f"that two digits may mean, as with {option('last_year', now)} or --last-year {max(short.values())}."
            )
        last = last or _LAST_YEAR
        moved = {day: _day(f"{last - (last - year) % 100}-{days[day]:%m-%d}", "ymd") for day, year in short.items()}
        return {day: found for day, found in (days | moved).items() if found}


def _this_year() -> int:
    return date.today().year


def _year_may_come_first(readings: dict[str, dict[str, date]]) -> bool:
    """For days such as 24-01-15. Years lie closer together than days, as a rule, and dashes hint at ISO."""
    days, other = readings["ymd"], max(readings["dmy"], readings["mdy"], key=len)
    first, last = ({day.year for day in reading.values()} for reading in (days, other))
    span = max(first) - min(first)
    return len(other) < len(days) or span < max(last) - min(last) or ("-" in min(days) and span < 15)


def _day(written: str, order: str) -> date | None:
    with suppress(ValueError):
        [(first, mark, second, third)] = re.findall(f"^{_DAY}$", written)
        if first in _MONTH:
            order = "mdy"
        elif len(first) == 4:
            order = "ymd"
        elif second in _MONTH:
            order = order.replace("mdy", "dmy")
        elif mark != "/" and len(third) < 4 and len(first + second + third) < 6:
            return None  # 1.2.10 is a version.
        year, month, day = _ORDERS[order]((first, second, third))
        if len(year) in (2, 4):
            full = int(year) if len(year) == 4 else _LAST_YEAR - (_LAST_YEAR - int(year)) % 100
            return date(full, _MONTH.get(month) or int(month), int(day))
    return None


def _since_midnight(clock: str) -> timedelta | None:
    """A time of day, counted from midnight in UTC if it has a zone."""
    with suppress(ValueError):
        [(hour, rest, half, zone)] = re.findall(f"^{_CLOCK}$", clock)
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        moment: datetime = plain_cell(
            datetime.fromisoformat(f"2000-01-01T{hours:02}{rest}{'Z' if zone.isalpha() else zone}")
        )
        return moment - datetime(2000, 1, 1)
    return None
