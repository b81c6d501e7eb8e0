"""Compiling ahead: `compile`."""

from contextlib import suppress
from typing import Any

import numpy as np
import typer

import nearkin as nk
from nearkin.cli.terminal import tell
from nearkin.contracts.abilities import Aligns
from nearkin.registry import installed
from nearkin.tasks import embed

commands = typer.Typer()

_ROWS = 2000


@commands.command("compile")
def compile_kernels() -> None:
    """Compile every kernel now, as when building an image, so that no search has to wait for one."""
    tell("Compiling the tree.")
    rng = np.random.default_rng(0)
    index = nk.Stack({"x": "numeric"}).fit({"x": rng.random(_ROWS)})
    index.top_k_many(where=nk.col("x") < 0.5, method="blocks")
    index.top_k_many(where=rng.random(_ROWS) < 0.5, method="blocks")
    index.matrix({"x": rng.random(100)})
    tell("Compiling the linkages and ISOMAP.")
    few = nk.Stack({"x": "numeric"}).fit({"x": rng.random(_ROWS // 4)})
    for method in ("single", "average"):
        nk.cluster(few, 2, method)
    embed(few, "isomap")
    tell("Compiling the matching of records.")
    titles = [f"item {n % 89} of kind {n % 97} in lot {n}" for n in range(_ROWS // 4)]
    nk.duplicates({"title": titles}, threads=2)
    for metric, cells in installed().rehearsals():
        tell(f"Compiling {metric.name}.")
        _rehearse(metric, cells)


def _rehearse(metric: nk.Metric, cells: list[Any]) -> None:
    """Search alone and beside a plain field, in every way that suits the metric."""
    table = {"x": np.arange(len(cells)) % 100, "y": cells}
    index, rows = nk.Stack({"x": "numeric", "y": metric}).fit(table), range(min(len(cells), 4))
    searches: list[dict[str, Any]] = [{"method": "blocks", "weights": {"x": 8}}]
    searches += [{"method": method, "weights": {"x": 0}} for method in ("cascade", "shortlist")]
    for options in [*searches, {"recall": 0.9, "weights": {"x": 0}}]:
        with suppress(nk.NearkinError):
            index.top_k_many(k=2, of=rows, **options)
            index.join(threshold=0.8, of=rows, **options)
    index.matrix({"y": cells[:1]})
    field = index.corpus.fields[1]
    field.metric.similarity_table(field.values[:2], field.values)
    if isinstance(field.metric, Aligns):
        field.metric.align(*cells[:2])
    # Only a large table leaves a few scattered values in the race.
    if (own := field.metric.candidate_index(field.values)) is not None:
        own.upper_bounds(field.value(0))
        own.bounds_at(field.value(0), field.codes[:1])
