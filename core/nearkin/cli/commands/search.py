"""Finding matches: `top` and `join`."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import nearkin as nk
from nearkin.cli.conditions import parse_record
from nearkin.cli.groups import grouped
from nearkin.cli.options import Fitting, Search, Source
from nearkin.cli.pairs import Report
from nearkin.data.cells import label, text
from nearkin.data.column import Column
from nearkin.data.intake import concat_columns, to_column
from nearkin.data.table import Table
from nearkin.data.types import in_type_of
from nearkin.errors import require_known, unknown

commands = typer.Typer()

Threshold = Annotated[float | None, typer.Option(metavar="T", help="The lowest score that matches, from 0 to 1.")]


@commands.command()
@grouped
def top(
    *,
    source: Source,
    like: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Find the rows most like this one. Repeat it for several examples."),
    ] = None,
    unlike: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Leave out rows that are as much like this one. May repeat.")
    ] = None,
    record: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Find the rows most like these values. May repeat.")
    ] = None,
    every_row: Annotated[bool, typer.Option("--all", help="Find every row's neighbours.")] = False,
    of: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Find this row's own neighbours. May repeat.")
    ] = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many matches each query gets.")] = 10,
    threshold: Threshold = None,
    report: Report,
    fitting: Fitting,
    search: Search,
) -> None:
    """Find the rows most like some examples, a record, or each row in turn."""
    if bool(like) + bool(record) + every_row + bool(of) != 1:
        raise nk.NearkinError("Say what to look for with one of --like ID, --record COLUMN=VALUE, --of ID and --all.")
    if unlike and (every_row or of):
        raise nk.NearkinError("--unlike goes with --like or --record.")
    if like and len(like) > 1 and report.explain:
        raise nk.NearkinError("--explain compares two rows, so it takes one --like. Use --of to explain each example.")
    index = fitting.index(source)
    rows, shown = source.rows, report.shown(source.rows, source.id)
    if every_row or of:
        found = partial(index.iter_top_k, k=k, threshold=threshold or 0, of=of or None)
        with search.options(rows) as options:
            report.write(index, found, options, rows, lambda matches: matches.to_columns(shown))
        return
    if record:
        examples: list[Any] = [parse_record(rows, record)]
        queries = Table.of(examples)
        asked, names = queries.with_columns(rows.columns), ["(query)"]
        _report_strange_labels(index, examples[0])
    else:
        examples, ids = like or [], index.corpus.ids
        positions = np.array([ids.row(id) for id in examples])
        queries, asked, names = rows, rows.take(positions), [f"({ids[row]})" for row in positions]

    def find(*, threads: object, progress: object, **alone: Any) -> list[nk.Matches]:
        return [index.top_k(k=k, threshold=threshold or 0, like=examples, unlike=unlike or None, **alone)]

    def columns(matches: nk.Matches) -> dict[str, Column]:
        return _below_examples(matches, shown, asked, names) if report.format == "table" else matches.to_columns(shown)

    with search.options(rows) as options:
        report.write(index, find, options, queries, columns, keys=1)


def _report_strange_labels(index: nk.Index, record: dict[str, Any]) -> None:
    """A misspelt label is like no row's, and would silently leave the choice to the other fields."""
    columns = {field.columns for field in index.corpus.fields}
    for name, value in record.items():
        labels = index.corpus.table[name].values
        if (name,) not in columns or not isinstance(value, str) or label(value) in map(label, labels):
            continue
        scores = index.matrix([{name: value}])
        if value.strip() and not (scores > 0).any():
            advice = unknown("value", value, map(text, labels))
            warnings.warn(f"--record: {advice}", nk.NearkinWarning, stacklevel=1)


def _below_examples(matches: nk.Matches, shown: list[str], examples: Table, names: list[str]) -> dict[str, Column]:
    """One search's matches, under a row for each example with its own values to compare them with."""
    _, *columns = matches.to_columns(shown).items()
    blank = to_column([None] * len(names))
    above = [to_column(names), blank, blank, *(examples[column] for column in shown)]
    last_first = np.roll(np.arange(len(matches) + len(names)), len(names))
    return {
        heading: concat_columns([cells, in_type_of(cells, first)]).take(last_first)
        for first, (heading, cells) in zip(above, columns, strict=True)
    }


@commands.command()
@grouped
def join(
    *,
    left: Source,
    other_file: Annotated[
        Path | None,
        typer.Argument(metavar="RIGHT", help="The file to find matches in. Without it, FILE is joined with itself."),
    ] = None,
    right_id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of ids in RIGHT, if it is not --id.")
    ] = None,
    right_table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A table of the database, in place of RIGHT.", rich_help_panel="Database"),
    ] = None,
    threshold: Threshold = None,
    k: Annotated[int | None, typer.Option("-k", metavar="N", help="Keep the best N matches of each row.")] = None,
    report: Report,
    fitting: Fitting,
    search: Search,
) -> None:
    """Pair the rows of FILE with those like them, in FILE itself, in RIGHT or in a saved index."""
    if threshold is None and k is None:
        raise nk.NearkinError("Say which pairs to keep: --threshold 0.8, -k 1, or both.")
    if (left.index or left.recipe) and (left.file or left.table):
        if other_file or right_table:
            raise nk.NearkinError("--index or --recipe takes the place of RIGHT. Give one of them.")
        right = replace(left, file=None, table=None, id=right_id)
        left = left.of_file(left.file, table=left.table)
    elif other_file is not None or right_table is not None:
        right = left.of_file(other_file, table=right_table, id=left.id if right_id is None else right_id)
    elif right_id is None:
        right = left
    else:
        raise nk.NearkinError("--right-id needs a second table. For the ids of this one, use --id.")
    left.respell(right.rows.columns)
    index = fitting.index(right, unused=_not_in_both(left, right))
    if right is not left:
        left.respell(right.rows.columns)  # A stack of the user's may have respelt those on the right.
    sides = {"left": left, "right": right}
    shown = _shown_by_side(report, sides)
    queries = None if right is left else left.rows
    id = None if queries is None else left.id
    if k is None:
        found = partial(index.iter_join, queries, threshold, id=id)
    else:
        found = partial(index.iter_top_k, queries, k, threshold=threshold or 0, id=id)

    def columns(matches: nk.Matches) -> dict[str, Column]:
        at = {"left": matches.query_rows, "right": matches.rows}
        return matches.to_columns() | {f"{side}.{name}": sides[side].rows[name].take(at[side]) for side, name in shown}

    with search.options(right.rows) as options:
        report.write(index, found, options, left.rows, columns)


def _not_in_both(left: Source, right: Source) -> Iterable[str]:
    """The columns on the right that a guessed stack must not use, since the left has nothing to compare with them."""
    unused = right.rows.columns.keys() - (left.rows.columns.keys() - {left.id})
    return unused if len(unused) < len(right.rows.columns) else ()


def _shown_by_side(report: Report, sides: dict[str, Source]) -> list[tuple[str, str]]:
    """The columns to show of each side, with those of one name next to each other."""
    names = dict.fromkeys(name for source in sides.values() for name in report.shown(source.rows, source.id))
    known = [name for source in sides.values() for name in source.rows.columns]
    require_known("column", names, known)
    return [(side, name) for name in names for side, source in sides.items() if name in source.rows.columns]
