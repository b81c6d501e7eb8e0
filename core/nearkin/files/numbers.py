"""Numbers as people write them: with either decimal mark, grouped digits, a currency or a percent sign."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Self

import polars as pl

from nearkin.files.source import File, option
from nearkin.files.written import Written

PLAIN = r"^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
"""What Python and polars both read as a number."""

_SYMBOL = r"[\p{Sc}%]"
_SPACERS = " \u00a0\u202f\u2009'’"
_OTHER = {".": ",", ",": "."}
_COULD_BE = r"^[-+−(\p{Sc}\s]*([0-9.,][0-9.,'’\s]*([eE][-+]?[0-9]+)?|(?i:inf|infinity))[-)\p{Sc}%\s]*$"
_CODE = r"^(0[0-9]+([.,][0-9]+)?|\+[0-9]{9,})$"
"""Such as 007, 01.10 and a telephone number."""
_LIST = r"^[0-9]+((, ?| )[0-9]+)+$|^[0-9]+(\.[0-9]+){3}$"
_TRIPLES = r"^[0-9]{3}([,. ][0-9]{3})*$"
_LONG_LIST = r"^[0-9]+([, ][0-9]+){5,}$"
_FEWEST_FOR_A_TYPO = 10


def _spelt_with(mark: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{_OTHER[mark]}{_SPACERS}][0-9]{{3}})+)"
    return rf"^[-+]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


@dataclass(frozen=True)
class Numbers:
    """A column that holds mostly numbers, before its decimal mark is known."""

    column: Written
    bare: pl.Series
    """Its cells without their symbol, and with a plain minus sign in front."""
    percent: bool
    fits: dict[str, pl.Series]
    """For each decimal mark, the cells that are numbers if it is the one."""

    @classmethod
    def of(cls, file: File, column: Written, filled: int) -> Self | None:
        """None unless over half of the `filled` cells are numbers, and none is a code or a list."""
        cells, stored = column.cells, 0 if column.stored is None else column.stored.count()
        plain = cells.str.contains(PLAIN).sum()
        alike = cells.str.contains(_COULD_BE) if plain < cells.count() else None
        if 2 * (stored + (plain if alike is None else alike.sum())) <= filled:
            return None
        symbols = [] if alike is None else cells.filter(alike).str.extract(_SYMBOL, 0).drop_nulls().unique().to_list()
        if alike is not None:
            cells = cells.str.replace(symbols[0], "", literal=True) if len(symbols) == 1 else cells
            cells = cells.str.strip_chars().str.replace(r"^[-−]\s*", "-")
            cells = cells.str.replace(r"^\(\s*(.+?)\s*\)$|^([0-9][0-9.,]{2,})-$", "-${1}${2}")
        fits = {mark: cells.str.contains(_spelt_with(mark)) for mark in _OTHER}
        if 2 * (stored + (fits["."] | fits[","]).sum()) <= filled:
            return None
        listed = column.cells.str.contains(_LIST) & ~(fits["."] | fits[","]) | column.cells.str.contains(_LONG_LIST)
        odd = column.cells.filter(column.cells.str.contains(_CODE) | listed)
        if len(odd) == 1 and filled >= _FEWEST_FOR_A_TYPO and column.cells.str.len_chars().drop_nulls().n_unique() > 1:
            file.warn(
                f"{column.locate(odd[0])} is not written like the numbers around it, so the column is text. "
                f"Mend it, or confirm with {option('text', column.name)}."
            )
        return None if len(odd) else cls(column, cells, symbols == ["%"], fits)

    @property
    def mark(self) -> str | None:
        """The decimal mark that more of the cells call for."""
        points, commas = self.fits["."].sum(), self.fits[","].sum()
        return None if points == commas else "." if points > commas else ","

    def plain(self, file: File, elsewhere: Set[str | None], expect_commas: bool) -> pl.Series:
        """The cells, with numbers written as Python would. `elsewhere` has the marks of the file's columns."""
        if file.decimal is None:
            self._refuse_lists(file)
        mark = file.decimal or self.mark or self._likely_mark(file, elsewhere - {None}, expect_commas)
        cells = self.bare.str.replace_all(f"[{_OTHER[mark]}{_SPACERS}]", "").str.replace(",", ".", literal=True)
        if self.percent:
            self._check_percentages(file, cells)
            shares = (cells + "e-2").cast(pl.Float64, strict=False).cast(pl.String)
            cells = shares.zip_with(self.column.cells.str.contains("%") & shares.is_not_null(), cells)
        return cells.zip_with(self.fits[mark].fill_null(False), self.column.cells)

    def _refuse_lists(self, file: File) -> None:
        """Numbers that large seldom all start with three digits. Lists of three-digit codes always do."""
        cells = self.column.cells
        if cells.str.contains(_TRIPLES).all() and len(long := cells.filter(cells.str.len_bytes() > len("101,102"))):
            raise file.error(
                f"{self.column.locate(long[0])} may be one number, or a list or a code. For a number, give "
                f"{option('decimal', self.mark or '.')}. Otherwise, give {option('text', self.column.name)}."
            )

    def _check_percentages(self, file: File, numbers: pl.Series) -> None:
        cells = self.column.cells
        if len(bare := cells.filter(~cells.str.contains("%") & (numbers.cast(pl.Float64, strict=False).abs() > 1))):
            file.warn(f"{self.column.locate(bare[0])} lacks the % of the others, so it counts 100 times as much.")

    def _likely_mark(self, file: File, marks: Set[str | None], expect_commas: bool) -> str:
        doubtful = self.column.cells.filter(self.fits["."] & self.fits[","] & self.bare.str.contains("[.,]"))
        if doubtful.is_empty():
            return ","  # Either would do. A stray 2.5 is then still read, since Python can.
        if len(marks) == 1:
            return "," if "," in marks else "."
        if not (marks or expect_commas or doubtful.str.contains(",").any()):
            return "."
        raise file.error(
            f"{self.column.locate(doubtful[0])} may have decimals or thousands. "
            f"Name the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}."
        )


def to_numbers(cells: pl.Series) -> pl.Series:
    """Plainly written numbers as integers or floats. With a typo among them, or too many digits, they stay text."""
    if not cells.str.contains(PLAIN).all():
        return cells
    if not cells.str.contains(r"^[-+]?[0-9]+$").all():
        return cells.cast(pl.Float64)
    integers = cells.cast(pl.Int64, strict=False)
    return integers if integers.count() == cells.count() else cells
