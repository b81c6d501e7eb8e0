"""Learning from rows whose answer is known: `classify` and `learn`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

import nearkin as nk
from nearkin import plots, tasks
from nearkin.cli.conditions import spelling
from nearkin.cli.groups import grouped
from nearkin.cli.listing import Listing, Seed, plot_option
from nearkin.cli.options import Fitting, Running, Source
from nearkin.cli.terminal import tell
from nearkin.data.cells import text
from nearkin.data.table import Table
from nearkin.errors import brief
from nearkin.tasks.learning.pairs import PairLoss

commands = typer.Typer()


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
    plot: Annotated[Path | None, plot_option("the weights")] = None,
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
