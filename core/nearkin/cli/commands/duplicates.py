"""Rows that are one thing: `duplicates`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import nearkin as nk
from nearkin import plots, tasks
from nearkin.cli.groups import grouped
from nearkin.cli.listing import Listing, plot_option
from nearkin.cli.options import Fitting, Running, Source
from nearkin.cli.output import write_rows
from nearkin.cli.terminal import tell
from nearkin.tasks.deduplication import Outcome

commands = typer.Typer()


@commands.command()
@grouped
def duplicates(
    *,
    source: Source,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="T", help="The lowest score of two rows that are one thing. Without it, get advice."),
    ] = None,
    every_row: Annotated[bool, typer.Option("--all", help="List every row, in order, with its group.")] = False,
    plot: Annotated[Path | None, plot_option("the scores of near rows")] = None,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    """Group the rows that are one thing, or show what each threshold would do."""
    index = fitting.index(source)
    with running.options("Comparing") as options:
        guide = tasks.thresholds(index, **options) if plot or threshold is None else None
        found = None if threshold is None else nk.duplicates(index, threshold, **options)
    if found is not None:
        rows = np.argsort(found.labels, kind="stable")
        rows = np.arange(len(rows)) if every_row else rows[np.bincount(found.labels)[found.labels[rows]] > 1]
        listing.write(source, {"group": found.labels[rows], "keep": found.keep[rows]}, rows)
        tell(f"{found.summary}.")
    elif guide is not None:
        write_rows({name: [getattr(o, name) for o in guide.outcomes] for name in Outcome._fields}, listing.format)
        tell(f"{guide.advice} Then give --threshold.")
    if plot and guide is not None:
        plots.save(plots.scores(guide, threshold), plot)
