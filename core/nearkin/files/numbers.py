"""Numbers as people write them: with either decimal mark, grouped digits, a currency, a unit or a percent sign."""

import polars as pl

from nearkin.data.numerals import CODE, NUMBER
from nearkin.files.column import STORED, Column, Reading, tidied
from nearkin.files.source import option

UNIT = (
    r"(?:[kmµ]?g|[kcmµn]?m[²³23]?|[mcd]?l|mL|lbs?|oz|ft|mi|mph|mpg|km/h|m/s|°[CF]?|ms|secs?|mins?|h|hrs?|days?|years?"
    r"|[kMGT]B|[kMG]?Hz|k?Wh?|kcal|b?hp|cc|px|USD|EUR|GBP|CHF)"
)
"""Units that are known for such even with no space before them. 2WD and 12A are labels."""

_OTHER = {".": ",", ",": "."}
_SPACERS = " \u00a0\u202f\u2009'’"
_MEASURE = rf"\p{{Sc}}|%|\s*{UNIT}$|^(?:USD|EUR|GBP|CHF)\s*|\s+(?:sq\.? )?\p{{L}}[\p{{L}}/.²³]*$"
_LIST = r"^[0-9]+((, ?| )[0-9]+)+$|^[0-9]+(\.[0-9]+){3}$"
_LONG_LIST = r"^[0-9]+([, ][0-9]+){5,}$"
_TRIPLES = r"^[0-9]{3}([,. ][0-9]{3})*$"
_FEWEST_FOR_A_TYPO, _MOST_LEVELS = 10, 12
_CELL = pl.first()


def _plain(mark: str) -> pl.Expr:
    """Each cell as `NUMBER` spells it, if it is a number with this decimal mark and perhaps digits in groups."""
    grouped = rf"[-+]?[1-9][0-9]{{0,2}}([{_OTHER[mark]}{_SPACERS}][0-9]{{3}})+([{mark}][0-9]*)?"
    fits = _CELL.str.contains("^({}|{})$".format(NUMBER.replace(r"\.", f"[{mark}]"), grouped))
    return pl.when(fits).then(_CELL.str.replace_many(dict.fromkeys(_OTHER[mark] + _SPACERS, "") | {mark: "."}))


def _cast(plain: pl.Expr, fits: pl.Expr | bool = True, dtype: type[pl.DataType] = pl.Float64) -> pl.Expr:
    """A cell that starts as a `CODE` does, or with a letter, is not cast."""
    starts = (_CELL.is_between(pl.lit(low), pl.lit(high), "left") for low, high in [("-", "00"), ("0:", ":")])
    return pl.when(pl.any_horizontal(starts) & fits).then(plain.cast(dtype, strict=False))


POINTED = r"-?([0-9]+\.([0-9]{1,2}|[0-9]{4,})|(0|[0-9]{4,})\.[0-9]+)"
"""A number whose point cannot be one that groups thousands."""
_NO_POINT = ~_CELL.str.contains(".", literal=True)
NUMBER_CASTS = [
    (NUMBER + STORED, "", _cast(_CELL.str.strip_suffix(STORED), _NO_POINT | _CELL.str.ends_with(STORED))),
    (r"-?[0-9]+\.[0-9.]+,[0-9]+", ",", _cast(_plain(","))),
    (r"-?[0-9]+,[0-9,]+\.[0-9]+", ".", _cast(_plain("."))),
    (POINTED.replace(r"\.", ","), ",", _cast(_CELL.str.replace(",", ".", literal=True), _NO_POINT)),
    (POINTED, ".", _cast(_CELL)),
    (r"-?[0-9]+", "", _cast(_CELL, dtype=pl.Int64)),
]


def _under_each_mark(cells: pl.Series) -> pl.DataFrame:
    """The cells plainly spelt, without a unit and with any minus sign in front, in a column for each decimal mark."""
    cells = cells.str.replace(_MEASURE, "").str.strip_chars().str.replace(r"^[-−]\s*", "-")
    cells = cells.str.replace(r"^\(\s*(.+?)\s*\)$|^([0-9][0-9.,]{2,})-$", "-${1}${2}")
    return cells.to_frame().select(_plain(mark).alias(mark) for mark in _OTHER)


def last_is_sum(cells: pl.Series) -> bool:
    """Whether the last cell is the sum of the others, but for rounding, with either decimal mark."""
    return any(
        numbers[-1] and (numbers[:-1] != 0).sum() > 1 and abs(numbers[:-1].sum() / numbers[-1] - 1) < 0.003
        for numbers in _under_each_mark(tidied(cells)).cast(pl.Float64, strict=False)
    )


def read_numbers(column: Column, texts: pl.Series, stored: pl.Series) -> Reading | None:
    """None unless at least half of the distinct `texts` are numbers, in one unit, and none is a code or a list."""
    written, decimal = texts.set(stored, None), column.file.decimal
    plain, unit = _without_unit(column, texts, _under_each_mark(written))
    points, commas = plain
    fit = points.is_not_null() | commas.is_not_null()
    if 2 * (fit | stored).sum() < texts.count() or _has_codes(column, texts, fit):
        return None
    if unit == "%" and len(bare := texts.filter((fit | stored) & texts.str.contains("^[^%]*[1-9][^%]*$"))):
        raise column.error(bare[0], f"may be a share, or lack the % of the others. {_remedy(column)}")
    proven = "" if points.count() == commas.count() else "." if points.count() > commas.count() else ","
    # Numbers that large seldom all start with three digits. Lists of three-digit codes always do.
    long = written.filter(written.str.len_bytes() > len("101,102"))
    if len(long) and not decimal and texts.str.contains(_TRIPLES).all():
        remedy = (
            f"For a number, give {option('decimal', proven or '.')}. Otherwise, give {option('text', column.name)}."
        )
        raise column.error(long[0], f"may be one number, or a list or a code. {remedy}")
    ways = {mark: _typed(plain[mark], texts, unit == "%") for mark in decimal or proven or _OTHER}
    if len(ways) == 1:
        return Reading(ways)
    if not len(doubtful := texts.filter(points != commas)):
        return Reading({"": ways[","]})  # A stray 2.5 is still read, since it is plain.
    if not (column.file.expect_commas or doubtful.str.contains(",").any()):
        ways[""] = ways["."]
    remedy = f"Name the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}."
    return Reading(ways, (doubtful[0], f"may have decimals or thousands. {remedy}"))


def _without_unit(column: Column, texts: pl.Series, plain: pl.DataFrame) -> tuple[pl.DataFrame, str | None]:
    """The numbers' one unit. If they have none in common, those with a word after them are no numbers."""
    measures = texts.str.extract(_MEASURE, 0).str.strip_chars().str.replace(r"(\w\w)s$", "${1}")
    found = measures.filter(plain["."].is_not_null() | plain[","].is_not_null()).drop_nulls()
    units, share = found.unique(), len(found) / texts.count()
    levels = texts.count() <= max(2, min(_MOST_LEVELS, column.cells.count() / 2))  # Such as 512 GB and 1 TB.
    if len(units) > 1 and share == 1 and not levels and units.str.contains(rf"^(\p{{Sc}}|{UNIT})$").all():
        raise column.error(texts.filter(measures != found[0])[0], f"has another unit than the first. {_remedy(column)}")
    if len(units) > 1 or (units.str.contains(r"\pL").any() and share < 0.9):
        return plain.select(pl.when(measures.is_null()).then(pl.all()).name.keep()), None
    return plain, next(iter(units), None)


def _has_codes(column: Column, texts: pl.Series, fit: pl.Series) -> bool:
    """Whether there are codes or lists. A single one among many decimals is rather a typo."""
    odd = texts.filter(texts.str.contains(f"^{CODE}$|{_LONG_LIST}") | texts.str.contains(_LIST) & ~fit)
    decimals = texts.filter(texts.str.contains(r"^-?[0-9]+[.,][0-9]+$"))
    if len(odd) == 1 and len(decimals) >= _FEWEST_FOR_A_TYPO and decimals.str.len_chars().n_unique() > 1:
        raise column.error(odd[0], f"is not written like the numbers around it. {_remedy(column)}")
    return len(odd) > 0


def _typed(plain: pl.Series, texts: pl.Series, percent: bool) -> pl.Series:
    """Integers or floats. With a typo among them, or too many digits, they stay text."""
    cells = ((plain + "e-2").cast(pl.Float64, strict=False).cast(pl.String) if percent else plain).fill_null(texts)
    numbers = cells.cast(pl.Int64 if cells.str.contains(r"^[-+]?[0-9]+$").all() else pl.Float64, strict=False)
    return numbers if numbers.count() == cells.count() and cells.str.contains(f"^{NUMBER}$").all() else cells


def _remedy(column: Column) -> str:
    return f"Write them all in one way, or give {option('text', column.name)}."
