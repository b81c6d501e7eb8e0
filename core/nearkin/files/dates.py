"""Dates as people write them: in any order, with months by number or by English name, and with or without a time."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from operator import itemgetter

import polars as pl

from nearkin.data.cells import plain_cell
from nearkin.files.column import Column, Reading
from nearkin.files.source import option

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DAY = rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}([-/., ]+){_PART}[-/., ]+([0-9]{{1,4}})"
_CLOCK = r"[t, ]+([0-9]{1,2})(:[0-9:.,]+|[0-9]{4}[.0-9]*)\s*([ap]m)?\s*(z|utc|gmt|[-+][0-9:]+)?"
_ORDERS = {"ymd": itemgetter(0, 1, 2), "dmy": itemgetter(2, 1, 0), "mdy": itemgetter(2, 0, 1)}
_BIRTH = re.compile(r"(?i)born|birth|(\b|_)dob(\b|_)")
_LAST_YEAR, _YEARS_PLANNED_AHEAD = 2068, 10
"""As in POSIX, 69 means 1969."""


def _cast(layout: str, dtype: pl.Date | pl.Datetime) -> pl.Expr:
    """Polars would take 24-01-15 for the year 24."""
    whole = (pl.first().str.len_bytes() >= (19 if "%H" in layout else 10)) & (pl.first() > "1")
    return pl.when(whole).then(pl.first().str.strptime(dtype, layout, strict=False, cache=False).cast(dtype))


DATE_CASTS = [
    (rf"[\d-]{{10}}{between}[\d:]{{8}}{end}", "", _cast(f"%Y-%m-%d{between}%H:%M:%S{layout}", pl.Datetime("us")))
    for end, layout in [(r"[.\d]*[-+Z][\d:]*", "%.f%#z"), (r"\.\d+", "%.f"), ("", "")]
    for between in "T "
] + [(r"\d{4}-\d\d-\d\d", "", _cast("%Y-%m-%d", pl.Date()))]


def whole_days(values: pl.Series) -> pl.Series:
    """Moments as dates, if none has a time of day."""
    return values.dt.date() if values.dtype == pl.Datetime and (values.dt.time() == time()).all() else values


def read_dates(column: Column, texts: pl.Series) -> Reading | None:
    """None unless at least half of the distinct `texts` are dates. Days and times are parsed apart, as they repeat."""
    spelt = texts.str.to_lowercase().str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})t", "${1}-${2}-${3}t")
    day, clock = (re.sub(r"\((?!\?)", "(?:", pattern) for pattern in (_DAY, _CLOCK))
    days, clocks = spelt.str.extract_groups(f"^({day})({clock})?$").struct.unnest()
    orders = _orders(days.drop_nulls().unique().to_list(), column.file.dates)
    readable = set[str]().union(*orders.values())
    if 2 * days.is_in(list(readable)).sum() < texts.count():
        return None
    text_of = dict(zip(days.reverse(), texts.reverse(), strict=True))
    since = {clock: _since_midnight(clock) for clock in clocks.drop_nulls().unique()}
    times = clocks.replace_strict(since, default=timedelta(), return_dtype=pl.Duration("us"))

    def typed(dates: dict[str, date]) -> pl.Series:
        dates = _in_their_century(column, dates, text_of)
        moments = days.replace_strict(dates, default=None, return_dtype=pl.Date).cast(pl.Datetime("us")) + times
        if moments.count() == texts.count():
            return whole_days(moments)
        return (moments if since else moments.dt.date()).dt.to_string("iso:strict").fill_null(texts)

    choice = f"Give {option('dates', 'dmy')} or {option('dates', 'mdy')}, or keep it as written with --text."
    if not (ways := {order: typed(dates) for order, dates in orders.items() if len(dates) == len(readable)}):
        one, other = (text_of[min(readable - orders[order].keys())] for order in ("mdy", "dmy"))
        raise column.error(one, f"has the day first, but {other!r} has the month first. {choice}")
    first, *others = ways.values()
    if not others or not len(doubtful := texts.filter(first != others[-1])):
        return Reading({"": first} if others else ways)
    what = "the year first, for --dates ymd, or last" if "ymd" in ways else "the day or the month first"
    return Reading(ways, (doubtful[0], f"may have {what}. {choice}"))


def _orders(days: list[str], given: str | None) -> dict[str, dict[str, date]]:
    """For each likely order, the date of every day that makes sense in it."""

    def dates(order: str) -> dict[str, date]:
        return {day: found for day in days if (found := _day(day, order))}

    orders = {order: dates(order) for order in ([given] if given else ["dmy", "mdy"])}
    if given or not days or not all(re.fullmatch(r"\d\d(\W\d\d){2}", day) and _day(day, "ymd") for day in days):
        return orders
    # In days such as 24-01-15, years lie closer together than days, as a rule, and dashes hint at ISO.
    first, last = ([day.year for day in found.values()] for found in (dates("ymd"), max(orders.values(), key=len)))
    span = max(first) - min(first)
    likely = len(last) < len(first) or span < max(last) - min(last) or ("-" in min(days) and span < 15)
    return orders | {"ymd": dates("ymd")} if likely else orders


def _in_their_century(column: Column, days: dict[str, date], text_of: dict[str, str]) -> dict[str, date]:
    """The dates, with two-digit years in the hundred that end with the last that the column can mean."""
    short = {day: found.year for day, found in days.items() if f"{found.year:04}" not in day}
    now, last = _this_year(), column.file.last_year
    late = min((day for day, year in short.items() if year > now + _YEARS_PLANNED_AHEAD), default=None)
    planned = any(now < year <= now + _YEARS_PLANNED_AHEAD for year in short.values())
    if not last and (_BIRTH.search(column.name) or (late and not planned and min(short.values()) < 2000)):
        last = now
    if late and not last:
        remedy = f"Name the latest year that two digits may mean, as with {option('last_year', now)}."
        raise column.error(text_of[late], f"may be in {short[late] - 100} or {short[late]}. {remedy}")
    last = last or _LAST_YEAR
    moved = {day: _day(f"{last - (last - year) % 100}-{days[day]:%m-%d}", "ymd") for day, year in short.items()}
    return {day: found for day, found in (days | moved).items() if found}


def _this_year() -> int:
    return date.today().year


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
