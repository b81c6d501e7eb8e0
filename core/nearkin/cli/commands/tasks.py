"""The shape of a table: `cluster` and `outliers`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import nearkin as nk
from nearkin import plots, tasks
from nearkin.cli.groups import grouped
from nearkin.cli.listing import Listing, Seed, plot_option
from nearkin.cli.options import Fitting, Running, Source, WriteTo
from nearkin.cli.terminal import tell
from nearkin.tasks import clustering, strangeness

commands = typer.Typer()


@commands.command()
@grouped
def cluster(
    *,
    source: Source,
    n: Annotated[
        int | None, typer.Option("-n", metavar="N", help="How many clusters. By default, the best of 2 to 10.")
    ] = None,
    method: Annotated[
        clustering.Method, typer.Option(help="The first four need the full matrix; the rest take any number of rows.")
    ] = "average",
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="The lowest score at which to merge, in place of -n.")
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", help="For density: how many near rows make a row a core.")
    ] = None,
    seed: Seed = 0,
    summary: Annotated[bool, typer.Option("--summary", help="List only each cluster's typical row.")] = False,
    plot: Annotated[Path | None, plot_option("the tree of merges, or else a map,")] = None,
    write_to: WriteTo = None,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    """Split the rows into clusters."""
    index = fitting.index(source)
    with running.options("Clustering") as options:
        found = nk.cluster(index, n, method, threshold=threshold, k=k, seed=seed, **options)
    if write_to is not None:
        source.db.required("--write-to").write_groups(write_to, found)
    elif summary:
        listing.write(source, {"cluster": np.arange(found.n), "size": found.sizes}, found.typical_rows)
    else:
        listing.write(source, {"cluster": found.labels})
    tell(f"{found.summary}.")
    if plot:
        plots.save(plots.map(index, found) if found.tree is None else plots.dendrogram(found), plot)


@commands.command()
@grouped
def outliers(
    *,
    source: Source,
    n: Annotated[int, typer.Option("-n", metavar="N", help="How many rows to list.")] = 10,
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many neighbours a row is judged by.")] = 10,
    method: Annotated[
        strangeness.Method, typer.Option(help="The distance to the k-th neighbour, or the local outlier factor.")
    ] = "knn",
    plot: Annotated[Path | None, plot_option("the scores, divided among the fields,")] = None,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    """List the strangest rows, and the fields that make them so."""
    index = fitting.index(source)
    with running.options("Comparing") as options:
        found = tasks.strangest(index, n, k=k, method=method, **options)
    reasons = found.reasons if listing.format == "json" else list(map(strangeness.blame_text, found.reasons))
    listing.write(source, {"score": found.scores, "fields": reasons}, found.rows)
    if plot:
        plots.save(plots.blame(found), plot)
