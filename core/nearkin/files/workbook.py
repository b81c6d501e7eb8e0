"""A workbook's sheet, with the values that a person sees in it."""

import io
import re
import zipfile
import zlib
from typing import Any
from xml.etree import ElementTree

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nearkin.errors import brief, unknown
from nearkin.files.column import as_text
from nearkin.files.grid import Grid
from nearkin.files.layout import table_in
from nearkin.files.source import File, option

_CELL = r"""<(?:\w+:)?c\s(?=[^<>]*\br=["']([A-Z]{1,9})([0-9]{1,18})["'])%s[^<>]*(?<!/)>"""
"""The start of a cell that has content, with its column and row."""
_FORMULA = r"<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[\w:]+>)(?:<(?:\w+:)?v\b[^<>]*>([^<]*))?"


def read(file: File, content: bytes) -> dict[str, pl.Series]:
    try:
        parts = _Parts(file, content)
        sheet = _chosen_sheet(file, content, parts)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, empty_as_none=True)
        parts.check_formulas(sheet.name)
        parts.pad_with_zeros(sheet.name, rows)
    except (CalamineError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error, LookupError, RuntimeError) as error:
        raise file.error(f"This is not a workbook that can be read ({error}). Save it again as xlsx.") from None
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        # A value merged down several rows of a table belongs to each. One merged across is a title.
        if right == left:
            for cells in rows[top + 1 : bottom + 1]:
                cells[left : left + 1] = rows[top][left : left + 1]
    texts = pl.DataFrame(list(map(as_text, zip(*rows, strict=True))))
    grid = Grid(file, texts, np.arange(len(rows)) + 1, "row", lambda: np.full(len(rows), texts.width))
    # A spreadsheet that took the point for its decimal mark would have stored 9.300 as a number, not as text.
    file.expect_commas = True
    return table_in(grid)


def _chosen_sheet(file: File, content: bytes, parts: "_Parts") -> CalamineSheet:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    known = {sheet.name: sheet.visible for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet}
    if file.sheet is not None and file.sheet not in known:
        raise file.error(str(unknown("sheet", file.sheet, known)))
    names = [file.sheet] if file.sheet else [name for name in known if known[name] == SheetVisibleEnum.Visible]
    for name in names:
        parts.check_size(name)
    filled = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).height]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if len(tables) > 1:
        names = [sheet.name for sheet in tables]
        raise file.error(f"It has tables on the sheets {brief(names)}. Choose with {option('sheet', names[0])}.")
    if not tables:
        raise file.error("There is no table in it. Export it again.")
    return tables[0]


class _Parts:
    """What calamine does not tell of an xlsx file: a sheet's size before it is loaded, its formulas and its formats."""

    def __init__(self, file: File, content: bytes) -> None:
        self.file, self.archive = file, zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        file.limit_bytes(sum(part.file_size for part in self.archive.filelist) if self.archive else 0, len(content))

    def check_size(self, sheet: str) -> None:
        """Calamine makes room for every cell up to the farthest."""
        if places := re.findall(_CELL % "", self._sheet(sheet)):
            letters, rows = map(set, zip(*places, strict=True))
            right, bottom = max(letters, key=_column), max(map(int, rows))
            advice = f"Delete any stray cells on the sheet {brief(sheet)}, as in column {right} or row {bottom}."
            self.file.limit_cells(bottom, _column(right) + 1, len(places) // 10, advice, cell_bytes=100)

    def check_formulas(self, sheet: str) -> None:
        """Libraries save a formula with no result, or with 0 and a request to compute it on opening."""
        xml = self._sheet(sheet)
        found = list(re.finditer(_CELL % "" + _FORMULA, xml)) if re.search(r"[<:]f[ >]", xml) else []
        stale = any(mode.get("fullCalcOnLoad") in ("1", "true") for mode in self._elements("workbook.xml", "{*}calcPr"))
        zeros = stale and all(cell[3] == "0" for cell in found)
        for cell in found:
            if (zeros or not (cell[3] or 't="str"' in cell[0])) and int(cell[2]) not in self.file.skip:
                raise self.file.error(
                    f"The formula in cell {cell[1]}{cell[2]} was never computed. "
                    "Open the workbook in a spreadsheet program, and save it again."
                )

    def pad_with_zeros(self, sheet: str, rows: list[list[Any]]) -> None:
        """Turn each 7 that its format shows as 007 into that text."""
        codes = {
            code.get("numFmtId"): code.get("formatCode", "") for code in self._elements("styles.xml", "{*}numFmts/*")
        }
        styles = (codes.get(style.get("numFmtId"), "") for style in self._elements("styles.xml", "{*}cellXfs/*"))
        if widths := {str(number): len(code) for number, code in enumerate(styles) if re.fullmatch("00+", code)}:
            for letters, row, style in re.findall(_CELL % r"""(?=[^<>]*\bs=["'](\d+))""", self._sheet(sheet)):
                cells, at = rows[int(row) - 1] if int(row) <= len(rows) else [], _column(letters)
                if style in widths and at < len(cells) and type(cells[at]) is float and cells[at].is_integer():
                    cells[at] = f"{cells[at]:0{widths[style]}.0f}"

    def _sheet(self, name: str) -> str:
        paths = {link.get("Id"): link.get("Target", "") for link in self._elements("_rels/workbook.xml.rels", "*")}
        tabs = (tab.attrib for tab in self._elements("workbook.xml", "{*}sheets/*") if tab.get("name") == name)
        path = next((paths[link] for tab in tabs for key, link in tab.items() if key.endswith("}id")), "")
        return self._part(path.removeprefix("/xl/")).decode(errors="replace")

    def _elements(self, part: str, path: str) -> list[ElementTree.Element]:
        return ElementTree.fromstring(self._part(part) or b"<none/>").findall(path)

    def _part(self, name: str) -> bytes:
        return self.archive.read(f"xl/{name}") if self.archive and f"xl/{name}" in self.archive.namelist() else b""


def _column(letters: str) -> int:
    return int(sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))) - 1
