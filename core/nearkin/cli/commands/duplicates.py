"""Rows that are one thing: `duplicates` and `link`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import nearkin as nk
from nearkin import plots, tasks
from nearkin.cli.conditions import spelling
from nearkin.cli.groups import grouped
from nearkin.cli.listing import Listing, plot_option
from nearkin.cli.matching import Matching
from nearkin.cli.options import Exclude, Fitting, Running, Source, WriteTo
from nearkin.cli.output import write_rows
from nearkin.cli.terminal import tell
from nearkin.data.table import Table
from nearkin.errors import brief
from nearkin.tasks.deduplication import Outcome

commands = typer.Typer()


@commands.command()
@grouped
def duplicates(
    *,
    source: Source,
    every_row: Annotated[bool, typer.Option("--all", help="List every row, in order, with its group.")] = False,
    merged: Annotated[bool, typer.Option("--merged", help="Write one record for each thing.")] = False,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="Learn nothing, and group the rows that reach this score.")
    ] = None,
    advise: Annotated[bool, typer.Option("--advise", help="Show what each --threshold would do.")] = False,
    plot: Annotated[Path | None, plot_option("the scores behind --advise")] = None,
    write_to: WriteTo = None,
    matching: Matching,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    """Group the rows that are one thing. It needs no rules, no threshold and no labels."""
    by_threshold = threshold is not None or advise or plot or fitting.stack or fitting.weight or source.fitted
    if write_to is not None and (merged or (by_threshold and threshold is None)):
        raise nk.NearkinError(
            "--write-to writes groups, so it does not go with --merged, or with advice on a threshold."
        )
    if by_threshold:
        if merged or matching.used:
            raise nk.NearkinError(
                "--merged and the options for matching do not go with "
                "--threshold, --advise, --plot, --stack or --weight."
            )
        _by_threshold(source, threshold, every_row, write_to, plot, listing, fitting, running)
        return
    with matching.options(running) as options:
        rows = source.rows
        options["id"], options["exclude"] = source.id, [spelling(name, rows.columns) for name in fitting.exclude or ()]
        found = nk.duplicates(rows, matching.probability, **options)
    if merged:
        records = Table.of(found.merged())
        write_rows({n: records[spelling(n, records.columns)] for n in listing.show or records.columns}, listing.format)
        tell(f"{found.summary}.")
    else:
        _write_groups(found, source, every_row, write_to, listing)
    matching.write_files(found)


def _by_threshold(
    source: Source,
    threshold: float | None,
    every_row: bool,
    write_to: str | None,
    plot: Path | None,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    index = fitting.index(source)
    with running.options("Comparing") as options:
        guide = tasks.thresholds(index, **options) if plot or threshold is None else None
        found = None if threshold is None else nk.duplicates(index, threshold, **options)
    if found is not None:
        _write_groups(found, source, every_row, write_to, listing)
    elif guide is not None:
        write_rows({name: [getattr(o, name) for o in guide.outcomes] for name in Outcome._fields}, listing.format)
        tell(f"{guide.advice} Then give --threshold.")
    if plot and guide is not None:
        plots.save(plots.scores(guide, threshold), plot)


def _write_groups(
    found: tasks.Duplicates, source: Source, every_row: bool, write_to: str | None, listing: Listing
) -> None:
    if write_to is not None:
        source.db.required("--write-to").write_groups(write_to, found)
    else:
        rows = np.argsort(found.labels, kind="stable")
        rows = np.arange(len(rows)) if every_row else rows[np.bincount(found.labels)[found.labels[rows]] > 1]
        listing.write(source, {"group": found.labels[rows], "keep": found.keep[rows]}, rows)
    tell(f"{found.summary}.")


@commands.command()
@grouped
def link(
    *,
    source: Source,
    other: Annotated[
        Path | None, typer.Argument(metavar="OTHER", help="The right table. FILE is the left one.")
    ] = None,
    other_table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A table of the database, in place of OTHER.", rich_help_panel="Database"),
    ] = None,
    other_id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of ids in OTHER, if it is not --id.")
    ] = None,
    pair: Annotated[
        list[str] | None, typer.Option(metavar="LEFT=RIGHT", help="Two columns that differ in name. May repeat.")
    ] = None,
    one_to_one: Annotated[bool, typer.Option("--one-to-one", help="Put no row in two pairs.")] = False,
    exclude: Exclude = None,
    write_to: WriteTo = None,
    matching: Matching,
    listing: Listing,
    running: Running,
) -> None:
    """Pair the rows of two tables that are one thing. It needs no rules, no threshold and no labels."""
    if other is None and other_table is None and source.in_database:
        source.file, other = None, source.file
    if (other is None) == (other_table is None):
        raise nk.NearkinError("Give the right table as a second file, or as --other-table NAME.")
    with matching.options(running) as options:
        left, right_id = source.rows, other_id or source.id
        right = source.of_file(other, table=other_table, id=right_id).rows
        columns = dict(_paired(written, left, right) for written in pair or ())
        options["id"] = (source.id, right_id and spelling(right_id, right.columns))
        options["exclude"] = [spelling(name, left.columns | right.columns) for name in exclude or ()]
        found = nk.link(left, right, columns=columns, one_to_one=one_to_one, threshold=matching.probability, **options)
    if write_to is not None:
        source.db.required("--write-to").write_matches(write_to, found)
    else:
        _write_links(found, left, right, listing)
    tell(f"{found.summary}. {found.pairing}")
    matching.write_files(found)


def _write_links(found: tasks.Links, left: Table, right: Table, listing: Listing) -> None:
    pairs, sides = found.pairs, {}
    names = [spelling(name, left.columns | right.columns) for name in listing.show or found.columns]
    for name in names:
        partner = found.columns.get(name, name)
        if name in left.columns:
            sides[f"left {name}"] = left[name].take(pairs.query_rows)
        if partner in right.columns or name not in left.columns:
            sides[f"right {partner}"] = right[partner].take(pairs.rows)
    write_rows(
        {"left": pairs.queries, "right": pairs.ids, "probability": pairs.scores.round(4), **sides}, listing.format, 2
    )


def _paired(written: str, left: Table, right: Table) -> tuple[str, str]:
    ours, sign, theirs = written.partition("=")
    if not sign:
        raise nk.NearkinError(f"--pair takes LEFT=RIGHT, such as name=title, not {brief(written)}.")
    return spelling(ours, left.columns), spelling(theirs, right.columns)
