"""Writes matches: beside their rows' own columns, and with reasons on request."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, TypeAlias

import numpy as np
import typer

import nearkin as nk
from nearkin.cli.conditions import spelling
from nearkin.cli.options import Database, WriteTo
from nearkin.cli.output import Format, strip, write_rows
from nearkin.cli.terminal import Bar, Strip, room_beside, show, show_table, tell
from nearkin.data.column import Column
from nearkin.data.frames import giving_way
from nearkin.data.intake import to_column
from nearkin.data.table import Table
from nearkin.results.display import cell_text, score_text
from nearkin.search.options import BatchOptions

Columns: TypeAlias = Callable[[nk.Matches], dict[str, Column]]

_MATCHES_PER_BATCH = 50_000
_EXPLAINED_PER_BATCH = 500
_SECONDS_PER_BATCH = 2


@dataclass(kw_only=True)
class Report:
    explain: Annotated[bool, typer.Option("--explain", help="Give each field's part in each score.")] = False
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Show only this of the rows' own columns. May repeat."),
    ] = None
    format: Format = "table"
    write_to: WriteTo = None
    db: Database

    def shown(self, rows: Table, id: str | None) -> list[str]:
        """The rows' own columns to write."""
        if self.show is None:
            return [name for name in rows.columns if name != id]
        return [spelling(name, rows.columns) for name in self.show]

    def write(
        self,
        index: nk.Index,
        search: Callable[..., Iterable[nk.Matches]],
        options: BatchOptions,
        queries: Table,
        columns: Columns,
        keys: int = 2,
    ) -> None:
        """Write the `columns` of matches as `search` finds them. `queries` has the rows that `query_rows` counts."""
        if self.write_to is not None and (self.explain or self.show):
            raise nk.NearkinError("--write-to writes ids and scores alone. Leave out --explain and --show.")
        bar = Bar("Comparing")
        size = _EXPLAINED_PER_BATCH if self.explain else _MATCHES_PER_BATCH
        found = _batches(partial(search, **options, progress=bar.update), index, size)
        with closing(bar.during(found)) as batches:
            if self.write_to is not None:
                count = self.db.required("--write-to").write_matches(self.write_to, batches)
                tell(f"Wrote {count:,} matches to {self.write_to}.")
            elif self.format == "table":
                self._for_people(index, batches, queries, columns, keys)
            else:
                chunks = (self._for_programs(index, batch, queries, columns(batch)) for batch in batches)
                write_rows(chunks, self.format)

    def _for_people(
        self, index: nk.Index, batches: Iterable[nk.Matches], queries: Table, columns: Columns, keys: int
    ) -> None:
        for number, batch in enumerate(batches):
            if not len(batch):
                tell("No matches.")
                continue
            if number:
                print()
            write_rows(columns(batch), self.format, keys)
            if self.explain:
                for match, explanation in zip(batch, _explanations(index, batch, queries), strict=True):
                    pair = cell_text(match.id) if keys == 1 else f"{cell_text(match.query)} and {cell_text(match.id)}"
                    _show_explanation(pair, explanation)

    def _for_programs(
        self, index: nk.Index, matches: nk.Matches, queries: Table, columns: dict[str, Any]
    ) -> dict[str, Any]:
        if not self.explain:
            return columns
        explanations = list(_explanations(index, matches, queries))
        if self.format == "json":
            return _beside(columns, {"explanation": [explanation.to_dicts() for explanation in explanations]})
        parts = {
            f"{field.name}.{part}": [getattr(explanation.fields[number], part) for explanation in explanations]
            for number, field in enumerate(index.corpus.fields)
            for part in ("similarity", "contribution")
        }
        return _beside(columns, parts)


def _beside(columns: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    return giving_way(columns, more) | more


def _batches(search: Callable[[], Iterable[nk.Matches]], index: nk.Index, size: int) -> Iterator[nk.Matches]:
    """The matches in batches that are worth a write, but not held back for long. One is empty only if all are."""
    waiting: list[nk.Matches] = []
    count, due, written = 0, time.monotonic() + _SECONDS_PER_BATCH, False
    for matches in filter(len, search()):
        waiting.append(matches)
        if (count := count + len(matches)) >= size or time.monotonic() >= due:
            yield from _regrouped(waiting, size)
            waiting, count, due, written = [], 0, time.monotonic() + _SECONDS_PER_BATCH, True
    yield from (
        _regrouped(waiting, size)
        if waiting or written
        else [nk.Matches.none(index.corpus.table, index.corpus.ids.column)]
    )


def _regrouped(parts: Sequence[nk.Matches], size: int) -> Iterator[nk.Matches]:
    if parts:
        matches = nk.Matches.concat(parts)
        yield from (matches[places] for places in np.array_split(np.arange(len(matches)), len(matches) // size or 1))


def _explanations(index: nk.Index, matches: nk.Matches, queries: Table) -> Iterator[nk.Explanation]:
    own = queries is index.corpus.table
    names = {name for field in index.corpus.fields for name in field.columns} & queries.columns.keys()
    for match, row in zip(matches, matches.query_rows.tolist(), strict=True):
        yield index.explain(match.query if own else {name: queries[name][row] for name in names}, match.id)


def _show_explanation(pair: str, explanation: nk.Explanation) -> None:
    print()
    show(f"{pair}: score {score_text(explanation.score)}, coverage {explanation.coverage:.0%}", "bold cyan")
    field, metric, a, b, _, weight, contribution = zip(*explanation, strict=True)
    names = [strip("field", to_column(field)), strip("metric", to_column(metric))]
    figures = [
        Strip("similarity", [explanation.similarity_text(reason) or "-" for reason in explanation], numeric=True),
        strip("weight", to_column(weight)),
        strip("adds", to_column(contribution), scores=True),
    ]
    values = [replace(strip(side, to_column(cells)), numeric=False) for side, cells in (("query", a), ("match", b))]
    if room_beside([*names, *values, *figures]) < 0:
        names.pop()  # The values say more than the metric's name does.
    room = room_beside([*names, *figures]) // 2 - 2
    show_table([*names, *(value.cut(room) for value in values), *figures])
