"""Putting a stack to work: `cluster`, `classify`, `outliers`, `duplicates` and `learn`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

import nearkin as nk
from nearkin import plots, tasks
from nearkin.cli.conditions import spelling
from nearkin.cli.groups import grouped
from nearkin.cli.options import Fitting, Running, Source
from nearkin.cli.output import Format, write_rows
from nearkin.cli.terminal import tell
from nearkin.data.arrays import Ints
from nearkin.data.cells import text
from nearkin.data.frames import giving_way
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import brief, require
from nearkin.tasks import clustering, strangeness
from nearkin.tasks.deduplication import Outcome
from nearkin.tasks.learning.pairs import PairLoss

commands = typer.Typer()

Seed = Annotated[int, typer.Option(metavar="N", help="For samples and random starts.")]


def _plot(picture: str) -> Any:
    return typer.Option(metavar="FILE", help=f"Draw {picture} in a .png, .svg or .pdf file.", callback=_drawable)


def _drawable(file: Path | None) -> Path | None:
    """A missing extra is reported before the work, and not after it."""
    if file is not None:
        require("matplotlib", "plot")
    return file


@dataclass(kw_only=True)
class Listing:
    show: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Show only this of the rows' own columns. May repeat.")
    ] = None
    format: Format = "table"

    def write(self, source: Source, findings: dict[str, Any], rows: Ints | None = None) -> None:
        """The ids of these rows, or of all, then the findings, then the rows' own columns."""
        table, id = source.rows, source.id
        rows = np.arange(table.size) if rows is None else rows
        columns = {"id": Ids.of(table, id).values[rows], **findings}
        names = [name for name in table.columns if name != id] if self.show is None else self.show
        own = table.select((spelling(name, table.columns) for name in names), rows)
        write_rows(columns | giving_way(own, columns), self.format)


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
    plot: Annotated[Path | None, _plot("the tree of merges, or else a map,")] = None,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    """Split the rows into clusters."""
    index = fitting.index(source)
    with running.options("Clustering") as options:
        found = nk.cluster(index, n, method, threshold=threshold, k=k, seed=seed, **options)
    if summary:
        listing.write(source, {"cluster": np.arange(found.n), "size": found.sizes}, found.typical_rows)
    else:
        listing.write(source, {"cluster": found.labels})
    tell(f"{found.summary}.")
    if plot:
        plots.save(plots.map(index, found) if found.tree is None else plots.dendrogram(found), plot)


@commands.command()
@grouped
def classify(
    *,
    source: Source,
    queries_file: Annotated[
        Path | None,
        typer.Argument(metavar="QUERIES", help="The rows to label. Without it, each row is labelled by the others."),
    ] = None,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column of known labels.")],
    k: Annotated[str, typer.Option("-k", metavar="N|auto", help="How many neighbours vote.")] = "1",
    weighted: Annotated[bool, typer.Option("--weighted", help="Count each vote by its similarity.")] = False,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Give every class's share.")] = False,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    """Label rows by the vote of their nearest labelled rows."""
    if not (k == "auto" or k.isdecimal()):
        raise nk.NearkinError(f"-k is a whole number or auto, not {brief(k)}.")
    if source.table is not None and queries_file is None:
        source.file, queries_file = None, source.file
    index = fitting.index(source, unused=[label])
    label = spelling(label, source.rows.columns)
    asked = source if queries_file is None else _queries(source, queries_file)
    with running.options("Classifying") as options:
        queries = None if asked is source else asked.rows
        votes = tasks.vote(index, label, queries, "auto" if k == "auto" else int(k), weighted=weighted, **options)
    shares = votes.probabilities.round(4)
    findings = {"label": votes.labels, "probability": shares.max(axis=1)}
    if probabilities:
        findings |= {f"probability.{text(name)}": share for name, share in zip(votes.classes, shares.T, strict=True)}
    listing.write(asked, findings)
    truths = zip(votes.labels, asked.rows.columns.get(label, ()), strict=False)
    right = [guess is not None and text(guess) == text(truth) for guess, truth in truths if truth is not None]
    tell(f"k = {votes.k}." + (f" Right for {np.mean(right):.1%} of {len(right):,} labelled rows." if right else ""))


def _queries(source: Source, file: Path) -> Source:
    """A second file, read like the first. It need not have the column of ids."""
    queries = replace(source, file=file, table=None, id=None)
    if source.id is not None and spelling(source.id, queries.rows.columns) in queries.rows.columns:
        queries = replace(queries, id=source.id)
    queries.respell(source.rows.columns)
    return queries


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
    plot: Annotated[Path | None, _plot("the scores, divided among the fields,")] = None,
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
    plot: Annotated[Path | None, _plot("the scores of near rows")] = None,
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


@commands.command()
@grouped
def learn(
    *,
    source: Source,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="Learn from this column of classes.")] = None,
    similar: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Learn from pairs: two columns of ids, under a header.")
    ] = None,
    dissimilar: Annotated[Path | None, typer.Option(metavar="FILE", help="The pairs that are not alike.")] = None,
    loss: Annotated[PairLoss, typer.Option(help="For pairs. auto lets held-out pairs decide.")] = "auto",
    seed: Seed = 0,
    plot: Annotated[Path | None, _plot("the weights")] = None,
    format: Annotated[Literal["toml", "json"], typer.Option(help="How to print the stack.")] = "toml",
    fitting: Fitting,
    running: Running,
) -> None:
    """Learn a stack's weights from examples, and print it to save."""
    if (label is None) == (similar is None) or (similar is None) != (dissimilar is None):
        raise nk.NearkinError("Give either --label COLUMN, or both --similar FILE and --dissimilar FILE.")
    index = fitting.index(source, unused=[] if label is None else [label])
    labels = label and spelling(label, source.rows.columns)
    alike, unalike = (path and _pairs(path) for path in (similar, dissimilar))
    with running.options("Learning") as options:
        stack = nk.learn(index, labels, similar=alike, dissimilar=unalike, loss=loss, seed=seed, **options)
    print(stack.to_toml() if format == "toml" else stack.to_json(), end="")
    tell(stack.report.summary)
    if plot:
        plots.save(plots.weights(stack), plot)


def _pairs(path: Path) -> Table:
    """Read again as text, which keeps ids as they are written."""
    names = list(Table.of(nk.read(path)).columns)
    if len(names) != 2:
        raise nk.NearkinError(f"{path} has the columns {brief(names)}. A file of pairs has two, of ids.")
    return Table.of(nk.read(path, text=names))
