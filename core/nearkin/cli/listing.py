"""What the commands for tasks share: a list of rows with what was found about them, a picture and a seed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from nearkin.cli.conditions import spelling
from nearkin.cli.options import Source
from nearkin.cli.output import Format, write_rows
from nearkin.data.arrays import Ints
from nearkin.data.frames import giving_way
from nearkin.data.ids import Ids
from nearkin.errors import require

Seed = Annotated[int, typer.Option(metavar="N", help="For samples and random starts.")]


def plot_option(picture: str) -> Any:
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
