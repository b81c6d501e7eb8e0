"""JSON and JSON Lines. Python parses them, since polars would give unlike mappings one set of keys."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from nearkin.errors import brief, unknown
from nearkin.files.column import as_text
from nearkin.files.meaning import interpret
from nearkin.files.source import Content, File, option

_DEEPEST_WRAPPER = 4
_SPACE = re.compile(r"\s*")


def read(file: File, content: Content) -> dict[str, Any]:
    documents = list(_documents(file, file.decoded(content)))
    if len(documents) == 1 and file.suffix not in (".jsonl", ".ndjson") and isinstance(documents[0][1], dict):
        documents = [(1, _rows_in(file, documents[0][1]))]
    records, lines = [], []
    for line, value in documents:
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise file.error(f'Line {line} holds {brief(record)}. Each row must be an object, like {{"age": 30}}.')
            records.append(
                _flat_feature(record) if record.get("type") == "Feature" and "geometry" in record else record
            )
            lines.append(line)

    def place(row: int) -> str:
        return f"line {lines[row]}" if len(lines) == len(documents) > 1 else f"record {row + 1}"

    names = dict.fromkeys(chain.from_iterable(records))
    advice = "Keys that vary from row to row belong in a mapping under one key."
    file.limit_cells(len(records), len(names), sum(map(len, records)), advice)
    try:
        table = interpret(file, {name: _column([record.get(name) for record in records]) for name in names}, place)
    except UnicodeError:
        raise file.error("Some text holds half of a surrogate pair, such as \\ud83d alone. Remove it.") from None
    return {name: cells.to_list() if cells.dtype.is_object() else cells for name, cells in table.items()}


def _documents(file: File, text: str) -> Iterator[tuple[int, Any]]:
    """Each value and its first line, whether they come one to a line or indented."""
    decoder, line, start, stop = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, stop)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        if line in file.skip:
            stop = text.find("\n", start) + 1 or len(text)
            continue
        try:
            value, stop = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            why = f"{error.msg}, at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
            raise file.error(f"Line {getattr(error, 'lineno', line)} is not valid JSON ({why}). Mend it.") from None
        yield line, value


def _rows_in(file: File, whole: dict[str, Any]) -> list[Any]:
    """The rows of a file that is one object: a reply that wraps them, a table saved by columns, or a single row."""
    tables = dict(_tables_in(whole))
    if file.as_is or whole.get("type") == "Feature":
        return [whole]
    if file.sheet and file.sheet not in tables:
        raise file.error(str(unknown("list of rows", file.sheet, tables)))
    if "data" in tables and "schema" in whole:  # As pandas saves a table with its schema.
        return tables["data"]
    if len(tables) > 1 and not file.sheet:
        raise file.error(
            f"It has lists of rows under {brief(list(tables))}. Choose with {option('sheet', next(iter(tables)))}."
        )
    if tables:
        return tables[file.sheet or min(tables)]
    kinds, parts = set(map(type, whole.values())), list(whole.values())
    if not kinds or not kinds <= {list, dict}:
        return [whole]
    if kinds == {list} and len(set(map(len, parts))) == 1 and "columns" not in whole:
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if kinds == {dict} and all(map(str.isdecimal, whole)) != all(
        map(str.isdecimal, rows := dict.fromkeys(chain(*parts)))
    ):
        if all(map(str.isdecimal, whole)):
            return parts
        file.limit_cells(len(rows), len(whole), sum(map(len, parts)), "Save an object per row.")
        return [{name: cells.get(row) for name, cells in whole.items()} for row in rows]
    raise file.error(
        "It is one object, whose keys may be rows or columns. Save an object per row (in pandas, orient='records'), "
        f"or take it for a single row with {option('as_is', True)}."
    )


def _tables_in(whole: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, part in whole.items():
        if type(part) is list and set(map(type, part)) == {dict}:
            yield path + key, part
        elif type(part) is dict and path.count(".") < _DEEPEST_WRAPPER:
            yield from _tables_in(part, f"{path}{key}.")


def _flat_feature(feature: dict[str, Any]) -> dict[str, Any]:
    """A GeoJSON feature's id, properties and place. A property keeps its name if one of the others wants it."""
    shape, properties = feature["geometry"], feature.get("properties")
    own: dict[str, Any] = {"id": feature["id"]} if "id" in feature else {}
    if type(shape) is dict and shape.get("type") == "Point" and type(shape.get("coordinates")) is list:
        own |= zip(("longitude", "latitude", "altitude"), shape["coordinates"], strict=False)
    elif shape is not None:
        own["geometry"] = shape
    properties = properties if type(properties) is dict else {}
    return properties | {f"feature_{name}" if name in properties else name: cell for name, cell in own.items()}


def _column(cells: list[Any]) -> pl.Series:
    """Flat lists of one type get a list column. Any other layout would lose keys or change items."""
    if not (kinds := set(map(type, cells)) - {type(None)}) & {list, dict}:
        return as_text(cells)
    if kinds == {list}:
        items = list(chain.from_iterable(filter(None, cells)))
        inner = set(map(type, items))
        if inner == {str}:
            return pl.Series(cells, dtype=pl.List(pl.String))
        if inner and inner <= {int, float} and max(map(abs, items)) <= 2**53:
            return pl.Series(cells, dtype=pl.List(pl.Float64 if float in inner else pl.Int64), strict=False)
    return pl.Series(cells, dtype=pl.Object)
