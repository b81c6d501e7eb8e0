"""Numbers as people write them: with either decimal mark, grouped digits, a currency, a unit or a percent sign."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Self

import polars as pl

from nearkin.data.numerals import CODE, NUMBER
from nearkin.files.source import File, option
from nearkin.files.written import Written, tidied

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


def _fits(cells: pl.Series, mark: str) -> pl.Series:
    """Which cells are numbers if this is the decimal mark: `NUMBER` with that mark, or with its digits in groups."""
    grouped = rf"[-+]?[1-9][0-9]{{0,2}}([{_OTHER[mark]}{_SPACERS}][0-9]{{3}})+([{mark}][0-9]*)?"
    return cells.str.contains("^({}|{})$".format(NUMBER.replace(r"\.", f"[{mark}]"), grouped))


def _plain(cells: pl.Series, mark: str) -> pl.Series:
    """The cells as `NUMBER` spells them, and gaps for those that do not fit the mark."""
    plain = cells.str.replace_many(dict.fromkeys(_OTHER[mark] + _SPACERS, "") | {mark: "."})
    return plain.set(~_fits(cells, mark).fill_null(False), None)


def _proven_mark(cells: pl.Series) -> str | None:
    """The decimal mark that more of the cells call for."""
    points, commas = _fits(cells, ".").sum(), _fits(cells, ",").sum()
    return None if points == commas else "." if points > commas else ","


def _bare(cells: pl.Series) -> pl.Series:
    """The cells without a unit, and with a plain minus sign in front."""
    cells = cells.str.replace(_MEASURE, "").str.strip_chars().str.replace(r"^[-−]\s*", "-")
    return cells.str.replace(r"^\(\s*(.+?)\s*\)$|^([0-9][0-9.,]{2,})-$", "-${1}${2}")


def quick_numbers(file: File, column: Written, sample: pl.Series) -> tuple[pl.Series | None, str | None]:
    """The cells cast as the sample is spelt, with gaps for any that are not, and the mark that they prove."""
    cells, stored = column.cells, column.stored is not None and column.stored.any()
    whole = len(sample) and sample.str.contains("^-?[0-9]+$").all()
    mark = None if whole else _proven_mark(sample)
    if not (whole or (mark and file.decimal in (None, mark) and _fits(sample, mark).all())):
        return None, None
    if (cells.is_between(pl.lit("00"), pl.lit("0:"), "left") | cells.str.starts_with("+")).any():  # Perhaps a `CODE`.
        return None, None
    if whole:
        return cells.cast(pl.Int64, strict=False), None
    if stored or not sample.str.contains(f"[{mark}]").any():
        exact = stored and column.stored is not None and not cells.filter(~column.stored).count()
        return cells.cast(pl.Float64) if exact else None, None
    if sample.str.contains(f"[{_OTHER[str(mark)]}{_SPACERS}]").any():
        cells = _plain(cells, str(mark))
    elif mark == ",":
        cells = cells.str.replace(",", ".", literal=True) if not cells.str.join().str.contains(r"\.").any() else cells
    return cells.cast(pl.Float64, strict=False).fill_nan(None), mark


def to_numbers(cells: pl.Series) -> pl.Series:
    """Plainly written numbers as integers or floats. With a typo among them, or too many digits, they stay text."""
    numbers = cells.cast(pl.Int64 if cells.str.contains(r"^[-+]?[0-9]+$").all() else pl.Float64, strict=False)
    return numbers if numbers.count() == cells.count() and cells.str.contains(f"^{NUMBER}$").all() else cells


def last_is_sum(cells: pl.Series) -> bool:
    """Whether the last cell is the sum of the others, but for rounding, with either decimal mark."""
    bare = _bare(tidied(cells))
    readings = (_plain(bare, mark).cast(pl.Float64, strict=False) for mark in _OTHER)
    return any(
        numbers[-1] and (numbers[:-1] != 0).sum() > 1 and abs(numbers[:-1].sum() / numbers[-1] - 1) < 0.003
        for numbers in readings
    )


@dataclass(frozen=True)
class Numbers:
    """The distinct cells of a column that holds mostly numbers, before its decimal mark is known."""

    column: Written
    texts: pl.Series
    bare: pl.Series
    hint: str | None
    percent: bool

    @classmethod
    def of(cls, file: File, column: Written, texts: pl.Series, stored: pl.Series) -> Self | None:
        """None unless at least half of the values are numbers, in one unit, and none is a code or a list."""
        bare, remedy = _bare(texts), f"Write them all in one way, or give {option('text', column.name)}."
        measures = texts.str.extract(_MEASURE, 0).str.strip_chars().str.replace(r"(\w\w)s$", "${1}")
        fit = _fits(bare, ".") | _fits(bare, ",")
        units, measured = (
            measures.filter(fit).drop_nulls().unique(),
            (fit & measures.is_not_null()).sum() / max(texts.count(), 1),
        )
        levels = texts.count() <= max(2, min(_MOST_LEVELS, column.cells.count() / 2))  # Such as 512 GB and 1 TB.
        if len(units) > 1 and measured == 1 and not levels and units.str.contains(rf"^(\p{{Sc}}|{UNIT})$").all():
            other = texts.filter(measures != measures.drop_nulls()[0])[0]
            raise file.error(f"{column.locate(other)} has another unit than the first. {remedy}")
        if len(units) > 1 or (units.str.contains(r"\pL").any() and measured < 0.9):  # These are words, or typos.
            bare, fit, units = bare.zip_with(measures.is_null(), texts), fit & measures.is_null(), units.clear()
        if 2 * (len(stored) + fit.sum()) < len(stored) + texts.count():
            return None
        odd = texts.filter(texts.str.contains(f"^{CODE}$|{_LONG_LIST}") | texts.str.contains(_LIST) & ~fit)
        if len(odd):
            decimals = texts.filter(texts.str.contains(r"^-?[0-9]+[.,][0-9]+$"))
            if len(odd) == 1 and len(decimals) >= _FEWEST_FOR_A_TYPO and decimals.str.len_chars().n_unique() > 1:
                raise file.error(f"{column.locate(odd[0])} is not written like the numbers around it. {remedy}")
            return None
        percent = units.to_list() == ["%"]
        unmarked = pl.concat([texts.filter(fit & measures.is_null()), stored])
        if percent and len(unmarked := unmarked.filter(unmarked.str.contains("[1-9]"))):
            raise file.error(f"{column.locate(unmarked[0])} may be a share, or lack the % of the others. {remedy}")
        return cls(column, texts, bare, _proven_mark(bare), percent)

    def plain(self, file: File, hints: Set[str], expect_commas: bool) -> pl.Series:
        """The values, with numbers written as Python would. `hints` has the marks of the file's columns."""
        texts = self.texts
        # Numbers that large seldom all start with three digits. Lists of three-digit codes always do.
        long = texts.filter(texts.str.len_bytes() > len("101,102"))
        if len(long) and not file.decimal and texts.str.contains(_TRIPLES).all():
            raise file.error(
                f"{self.column.locate(long[0])} may be one number, or a list or a code. For a number, give "
                f"{option('decimal', self.hint or '.')}. Otherwise, give {option('text', self.column.name)}."
            )
        mark = file.decimal or self.hint or self._likely_mark(file, hints & {*_OTHER}, expect_commas)
        plain = _plain(self.bare, mark)
        if self.percent:
            plain = (plain + "e-2").cast(pl.Float64, strict=False).cast(pl.String)
        return plain.fill_null(texts)

    def _likely_mark(self, file: File, marks: Set[str], expect_commas: bool) -> str:
        doubtful = self.texts.filter(_fits(self.bare, ".") & _fits(self.bare, ",") & self.bare.str.contains("[.,]"))
        if doubtful.is_empty():
            return ","  # Either would do. A stray 2.5 is then still read, since it is plain.
        if len(marks) == 1:
            return min(marks)
        if not (marks or expect_commas or doubtful.str.contains(",").any()):
            return "."
        raise file.error(
            f"{self.column.locate(doubtful[0])} may have decimals or thousands. "
            f"Name the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}."
        )
