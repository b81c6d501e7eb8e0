"""What was asked: the tables and the options, checked once."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict

import numpy as np

from nearkin.data.arrays import SLACK
from nearkin.data.column import Column
from nearkin.data.ids import Ids
from nearkin.data.table import Table, require_rows
from nearkin.errors import NearkinError, NearkinWarning, brief, require_known
from nearkin.index.searchable import Searchable
from nearkin.runtime.workers import Progress
from nearkin.search.options import check_names, checked_share
from nearkin.tasks.matching.answers import Answers
from nearkin.tasks.matching.columns import paired_columns
from nearkin.tasks.matching.guess import Guess, guess_fields


class MatchOptions(TypedDict, total=False):
    id: str | tuple[str | None, str | None] | None
    """The column of ids, or for `link` the left one and the right one."""
    exclude: Iterable[str] | str | None
    """Columns that are not to be compared."""
    fields: Mapping[str, Any] | None
    """Fields as `Stack` takes them, in place of the guess for their columns. For `link`, under the right names."""
    similar: Any
    """Pairs of ids, left and right, that are known to be one thing."""
    dissimilar: Any
    answers: Any
    """The result's `questions` with their column `same` filled in: a table or a file, or a list of those."""
    threads: int | None
    progress: Progress
    client: Any


@dataclass(frozen=True, eq=False)
class Job:
    sources: list[Table]
    """One table, or the left and the right, as they were given."""
    tables: list[Table]
    """Their columns that may be compared, under the last one's names."""
    ids: list[Ids]
    guess: Guess
    answers: Answers
    threshold: float
    options: MatchOptions
    one_to_one: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    unpaired: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))

    @property
    def left(self) -> int | None:
        """The number of left rows, if there are two tables."""
        return self.tables[0].size if len(self.tables) > 1 else None

    @property
    def size(self) -> int:
        return sum(table.size for table in self.tables)

    @classmethod
    def within(cls, table: Any, threshold: float | None, options: MatchOptions) -> Self:
        check_names(options, MatchOptions)
        sources, ids, tables = _opened([table], [options.get("id")], options.get("exclude"))
        return cls._of(sources, tables, ids, threshold, options, False)

    @classmethod
    def between(
        cls, left: Any, right: Any, columns: Any, one_to_one: bool, threshold: float | None, options: MatchOptions
    ) -> Self:
        check_names(options, MatchOptions)
        if not isinstance(columns := {} if columns is None else columns, Mapping):
            raise NearkinError(
                f'`columns` maps left names to right names, as {{"name": "title"}}, not {brief(columns)}.'
            )
        given, id = {str(ours): str(theirs) for ours, theirs in columns.items()}, options.get("id")
        names = list(id) if isinstance(id, list | tuple) else [id, given.pop(str(id), id)]
        if len(names) != 2:
            raise NearkinError(f"`id` names one column, or the left one and the right one, not {brief(id)}.")
        sources, ids, (ours, theirs) = _opened([left, right], names, options.get("exclude"))
        named, guessed = paired_columns(ours, theirs, given)
        # Two tables that each number their rows agree on those numbers by chance alone.
        both = {a: b for a, b in (named | guessed).items() if a in given or not _count_rows(ours[a], theirs[b])}
        paired = {name: both[name] for name in ours.columns if name in both}
        unpaired = [n for n in ours.columns if n not in paired], [n for n in theirs.columns if n not in paired.values()]
        if not paired:
            raise NearkinError(
                f"No column of the left table, {brief(unpaired[0])}, has a partner in the right one, "
                f'{brief(unpaired[1])}. Pair them with columns={{"left name": "right name"}} (or --pair).'
            )
        _warn_of({name: partner for name, partner in guessed.items() if name in paired}, unpaired)
        renamed = Table({partner: ours[name] for name, partner in paired.items()}, ours.size)
        tables = [renamed, Table({name: theirs[name] for name in renamed.columns}, theirs.size)]
        return replace(cls._of(sources, tables, ids, threshold, options, one_to_one), columns=paired, unpaired=unpaired)

    @classmethod
    def _of(
        cls,
        sources: list[Table],
        tables: list[Table],
        ids: list[Ids],
        threshold: float | None,
        options: MatchOptions,
        one_to_one: bool,
    ) -> Self:
        least = min(float(checked_share("threshold", threshold, 0.5)), 1 - SLACK)  # An answer passes any threshold.
        answers = Answers.of(ids, options.get("similar"), options.get("dissimilar"), options.get("answers"), one_to_one)
        guess = guess_fields(Table.concat(tables) if len(tables) > 1 else tables[0], options.get("fields"))
        return cls(sources, tables, ids, guess, answers, least, options, one_to_one)


def _opened(given: list[Any], names: list[Any], exclude: Any) -> tuple[list[Table], list[Ids], list[Table]]:
    """The tables, their ids, and the tables without those and the excluded columns."""
    if any(isinstance(table, Searchable) for table in given):
        raise NearkinError("`link` takes two tables. To pair rows under a stack of your own, use index.join.")
    sources = [Table.of(table) for table in given]
    excluded = [] if exclude is None else [exclude] if isinstance(exclude, str) else list(map(str, exclude))
    require_known("column", excluded, [name for table in sources for name in table.columns])
    all_ids, tables = [], []
    for table, name in zip(sources, names, strict=True):
        require_rows(table.size)
        ids = Ids.of(table, name)
        ids.check_unique()
        all_ids.append(ids)
        tables.append(Table({n: c for n, c in table.columns.items() if n not in (ids.column, *excluded)}, table.size))
    return sources, all_ids, tables


def _count_rows(*columns: Column) -> bool:
    return all(
        column.complete
        and column.values.dtype.kind in "iu"
        and len(column) > 2
        and (np.diff(column, axis=0) == 1).all()
        for column in columns
    )


def _warn_of(guessed: dict[str, str], unpaired: tuple[list[str], list[str]]) -> None:
    notes = [f"The left {a!r} and the right {b!r} are paired by their contents." for a, b in guessed.items()]
    for side, names in zip(("left", "right"), unpaired, strict=True):
        notes += [f"With no partner, the {side} {', '.join(map(repr, names))} cannot be compared."] * bool(names)
    if notes:
        advice = "Use columns= (or --pair) to pair columns, and exclude= (or --exclude) to leave them out."
        warnings.warn(" ".join([*notes, advice]), NearkinWarning, stacklevel=4)
