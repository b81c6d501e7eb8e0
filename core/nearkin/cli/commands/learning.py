"""Learning from rows whose answer is known: `classify`, `predict` and `learn`."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

import nearkin as nk
from nearkin import plots, tasks
from nearkin.cli.conditions import spelling
from nearkin.cli.groups import grouped
from nearkin.cli.listing import Listing, Seed, plot_option
from nearkin.cli.options import Fitting, Running, Source
from nearkin.cli.output import write_rows
from nearkin.cli.terminal import tell
from nearkin.data.arrays import Array, Floats
from nearkin.data.cells import text
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import brief
from nearkin.results.display import cell_text
from nearkin.tasks.amounts import as_numbers
from nearkin.tasks.learning.pairs import PairLoss
from nearkin.tasks.prediction.result import rounded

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
    queries_file = _queries_file(source, queries_file)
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


@commands.command()
@grouped
def predict(
    *,
    source: Source,
    queries_file: Annotated[
        Path | None,
        typer.Argument(metavar="QUERIES", help="The rows to value. Without it, each row is valued by the others."),
    ] = None,
    value: Annotated[str, typer.Option(metavar="COLUMN", help="The column of known numbers.")],
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many neighbours an answer rests on.")] = 10,
    weighted: Annotated[bool, typer.Option("--weighted", help="Count each neighbour by its similarity.")] = False,
    adjust: Annotated[bool, typer.Option("--adjust", help="Correct each neighbour for how the row differs.")] = False,
    level: Annotated[float, typer.Option(metavar="SHARE", help="How often an interval should hold the truth.")] = 0.9,
    explain: Annotated[
        bool, typer.Option("--explain", help="List each answer's neighbours, with their values and adjustments.")
    ] = False,
    listing: Listing,
    fitting: Fitting,
    running: Running,
) -> None:
    """Predict a number, with an interval, from the nearest rows that have one."""
    queries_file = _queries_file(source, queries_file)
    index = fitting.index(source, unused=[value])
    value = spelling(value, source.rows.columns)
    asked = source if queries_file is None else _queries(source, queries_file)
    with running.options("Predicting") as options:
        queries = None if asked is source else asked.rows
        found = tasks.estimate(index, value, queries, k, weighted=weighted, adjust=adjust, level=level, **options)
    if explain:
        _write_comparables(found, Ids.of(asked.rows, asked.id).values, listing.format)
    else:
        figures: dict[str, Any] = {"prediction": found.values, "low": found.low, "high": found.high}
        if listing.format == "table":
            figures = {name: [*map(rounded, numbers)] for name, numbers in figures.items()}
        ids = found.neighbors
        listing.write(asked, figures | {"neighbors": ids if listing.format == "json" else [*map(_joined, ids)]})
    if np.isinf(found.high).any():
        tell(f"Too few rows have a value for intervals of {100 * level:g}%. Lower --level.")
    if value in asked.rows.columns:
        _tell_errors(found, as_numbers(asked.rows[value]), new=asked is not source)


def _tell_errors(found: tasks.Estimates, truth: Floats, new: bool) -> None:
    """Only `new` rows test the intervals, which were drawn to fit the others."""
    if (judged := np.isfinite(truth + found.values)).any():
        error = cell_text(rounded(np.abs(truth - found.values)[judged].mean()))
        inside = f" {((found.low <= truth) & (truth <= found.high))[judged].mean():.1%} are inside their intervals."
        tell(f"Off by {error} on average for {judged.sum():,} rows with a value.{inside * new}")


def _joined(ids: list[Any]) -> str:
    return ", ".join(map(text, ids))


def _write_comparables(found: tasks.Estimates, ids: Array, format: str) -> None:
    """For people, a small table for each query. For programs, a row for each neighbour."""
    explained = zip(ids.tolist(), found.values, found.low, found.high, map(found.explain, count()), strict=False)
    if format != "table":
        write_rows((_comparable_rows(id, value, comparables) for id, value, _, _, comparables in explained), format)
        return
    for id, *figures, comparables in explained:
        value, low, high = (cell_text(rounded(figure)) for figure in figures)
        print(f"{cell_text(id)}: {f'{value}, from {low} to {high}' if value else 'no answer'}\n{comparables}\n")


def _comparable_rows(id: Any, value: float, found: tasks.Comparables) -> dict[str, Any]:
    rows = {"query": [id] * len(found), "prediction": [value] * len(found), "id": found.ids, "score": found.scores}
    adjustments = {f"adjustment.{field}": found.adjustments[field] for field in sorted(found.adjustments)}
    return rows | {"share": found.shares, "value": found.values, **adjustments, "adjusted": found.adjusted}


def _queries_file(source: Source, second: Path | None) -> Path | None:
    """With rows from the database, the only file given holds the queries."""
    if source.in_database and second is None:
        source.file, second = None, source.file
    return second


def _queries(source: Source, file: Path) -> Source:
    """A second file, read like the first. It need not have the column of ids."""
    queries = source.of_file(file, id=None)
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
    value: Annotated[str | None, typer.Option(metavar="COLUMN", help="Learn from this column of numbers.")] = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many neighbours the weights should suit.")] = 10,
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
    if [label, value, similar].count(None) != 2 or (similar is None) != (dissimilar is None):
        raise nk.NearkinError("Give either --label COLUMN, --value COLUMN, or --similar FILE and --dissimilar FILE.")
    index = fitting.index(source, unused=[name for name in (label, value) if name is not None])
    labels, values = (name and spelling(name, source.rows.columns) for name in (label, value))
    alike, unalike = (path and _pairs(path) for path in (similar, dissimilar))
    with running.options("Learning") as options:
        stack = nk.learn(
            index, labels, values=values, k=k, similar=alike, dissimilar=unalike, loss=loss, seed=seed, **options
        )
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
