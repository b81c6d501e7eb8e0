"""What `duplicates` and `link` share when they learn for themselves."""

from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import nearkin as nk
from nearkin.cli.options import Running
from nearkin.cli.output import write_rows
from nearkin.cli.terminal import tell
from nearkin.data.table import Table
from nearkin.runtime.writing import whole_file
from nearkin.tasks import FoundDuplicates, Links, MatchOptions


def _option(metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Matching", **settings)


@dataclass(kw_only=True)
class Matching:
    probability: Annotated[float | None, _option("P", "The least probability of a match. By default, 0.5.")] = None
    ask: Annotated[Path | None, _option("FILE", "Write the doubtful pairs to a new CSV file, to fill in.")] = None
    questions: Annotated[int, _option("N", "How many pairs --ask writes.", min=1)] = 20
    answers: Annotated[list[Path] | None, _option("FILE", "A file from --ask, filled in. May repeat.")] = None
    save_stack: Annotated[Path | None, _option("FILE", "Write the learned stack to a .toml or .json file.")] = None

    @property
    def used(self) -> bool:
        return self != Matching()

    @contextmanager
    def options(self, running: Running) -> Iterator[MatchOptions]:
        if self.ask is not None and self.ask.exists():
            raise nk.NearkinError(f"{self.ask} exists, and may hold answers. Give --ask a new name.")
        if running.min_coverage is not None or running.recall is not None:
            raise nk.NearkinError("--min-coverage and --recall are for a search with a stack, and not for matching.")
        with running.options("Matching") as options:
            given = {name: value for name, value in options.items() if value is not None}
            yield cast(MatchOptions, {**given, "answers": self.answers})

    def write_files(self, found: FoundDuplicates | Links) -> None:
        if self.save_stack is not None:
            found.stack.save(self.save_stack)
        if self.ask is not None:
            questions = Table.of(found.questions(self.questions))
            with redirect_stdout(StringIO()) as sheet:
                write_rows(questions.columns, "csv")
            with whole_file(self.ask, "the questions") as file:
                file.write(sheet.getvalue().encode("utf-8-sig", "backslashreplace"))
            tell(f"Write yes or no under 'same' in {self.ask}, and run this again with --answers {self.ask}.")
