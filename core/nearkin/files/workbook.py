"""The rows of a workbook's sheet, with the values that a person sees in them."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nearkin.errors import brief, unknown
from nearkin.files.source import File, option

_STYLES = "xl/styles.xml"


def sheet_rows(file: File, content: bytes) -> list[list[Any]]:
    try:
        if (sheet := _chosen_sheet(file, content)) is None:
            return []
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        for row, column, digits in _padded_cells(content, sheet.name):
            if type(cell := rows[row][column]) is float and cell.is_integer():
                rows[row][column] = f"{cell:0{digits}.0f}"
    except (CalamineError, ElementTree.ParseError, zipfile.BadZipFile, LookupError) as error:
        raise file.error(f"This is not a workbook that can be read ({error}). Save it again as xlsx.") from None
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        # A value merged down several rows of a table belongs to each. One merged across is a title.
        if right == left:
            for cells in rows[top + 1 : bottom + 1]:
                cells[left : left + 1] = rows[top][left : left + 1]
    return rows


def _chosen_sheet(file: File, content: bytes) -> CalamineSheet | None:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    known = {sheet.name: sheet.visible for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet}
    if file.sheet is not None and file.sheet not in known:
        raise file.error(str(unknown("sheet", file.sheet, known)))
    names = [file.sheet] if file.sheet else [name for name in known if known[name] == SheetVisibleEnum.Visible]
    filled = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).height]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if len(tables) > 1:
        file.warn(f"Read the sheet {brief(tables[0].name)}. For another, give {option('sheet', tables[1].name)}.")
    return tables[0] if tables else None


def _padded_cells(content: bytes, sheet: str) -> Iterator[tuple[int, int, int]]:
    """The row, column and width of each cell whose format shows 7 as 007. Calamine does not report formats."""
    if not content.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(content))

    def elements(part: str, path: str) -> list[ElementTree.Element]:
        return ElementTree.fromstring(archive.read(part)).findall(path) if part in archive.namelist() else []

    codes = {found.get("numFmtId"): found.get("formatCode", "") for found in elements(_STYLES, "{*}numFmts/*")}
    styles = (codes.get(style.get("numFmtId"), "") for style in elements(_STYLES, "{*}cellXfs/*"))
    widths = {str(number): len(code) for number, code in enumerate(styles) if re.fullmatch("00+", code)}
    if not widths:
        return
    links = {tab.get("name"): tab.attrib for tab in elements("xl/workbook.xml", "{*}sheets/*")}[sheet]
    parts = {link.get("Id"): link.get("Target", "") for link in elements("xl/_rels/workbook.xml.rels", "*")}
    part = next(parts[link] for key, link in links.items() if key.endswith("}id"))
    for cell in elements(part[1:] if part.startswith("/") else f"xl/{part}", ".//{*}c[{*}v]"):
        width, place = widths.get(cell.get("s", "0")), re.fullmatch(r"([A-Z]+)([0-9]+)", cell.get("r", ""))
        if width and place and cell.findtext("{*}v"):
            column = sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(reversed(place[1])))
            yield int(place[2]) - 1, column - 1, width
