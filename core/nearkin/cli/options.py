"""The groups of options that commands share, each with the step that it stands for. See `groups.grouped`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

import nearkin as nk
from nearkin.cli.conditions import parse_weights, passing_rows, spelling
from nearkin.cli.terminal import Bar
from nearkin.data.intake import to_column
from nearkin.data.table import Table
from nearkin.errors import brief, require
from nearkin.search.options import BatchOptions

if TYPE_CHECKING:
    from nearkin.tasks import TaskOptions

SECONDS_TO_CONNECT = 10
_READING, _DATABASE, _STACK, _SEARCH = "Reading files", "Database", "What alike means", "Search"


def _option(panel: str, metavar: str | None, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False, **settings)


@dataclass(kw_only=True)
class Reading:
    """The options of `nk.read`."""

    encoding: Annotated[str | None, _option(_READING, "NAME", "Such as utf-8 or cp1250.")] = None
    delimiter: Annotated[str | None, _option(_READING, "CHAR", "What parts the cells: a character, or tab.")] = None
    decimal: Annotated[Literal[".", ","] | None, _option(_READING, ".|,", "The decimal mark.")] = None
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _option(_READING, "dmy|mdy|ymd", "The order in dates like 02/01/24.")
    ] = None
    last_year: Annotated[int | None, _option(_READING, "YEAR", "The latest year that two digits may mean.")] = None
    header: Annotated[int | None, _option(_READING, "LINE", "The line of column names; 0 for none.")] = None
    skip: Annotated[list[int] | None, _option(_READING, "LINE", "Leave a line out. May repeat.")] = None
    as_is: Annotated[bool, _option(_READING, None, "Take doubtful rows for records.", "--as-is")] = False
    sheet: Annotated[str | None, _option(_READING, "NAME", "The sheet of a workbook, or the key of JSON rows.")] = None
    missing: Annotated[list[str] | None, _option(_READING, "TEXT", "Text that marks a gap. May repeat.")] = None
    text: Annotated[list[str] | None, _option(_READING, "COLUMN", "Keep a column as written. May repeat.")] = None

    def read(self, path: Path, id: str | None = None) -> Table:
        return Table.of(nk.read(path, id=id, **asdict(self)))


@dataclass(kw_only=True)
class Database:
    url: Annotated[
        str | None, _option(_DATABASE, "URL", "A database: a file, or an SQLAlchemy URL.", "--db", envvar="NEARKIN_DB")
    ] = None

    @cached_property
    def optional(self) -> Any:
        """The database, or None if none was named."""
        return nk.connect(self.url) if self.url else None

    def required(self, purpose: str = "This command") -> Any:
        if self.optional is None:
            raise nk.NearkinError(f"{purpose} needs a database. Give --db URL, or set NEARKIN_DB.")
        return self.optional

    def load_stack(self, reference: str, allow_files: bool = False) -> nk.Stack:
        """The stack in a file, or the stored one that NAME or NAME@VERSION means."""
        path = Path(reference)
        if not self.url or path.suffix.lower() in (".toml", ".json") or (path.exists() and not path.is_dir()):
            if not (path.suffix or path.exists()):
                raise nk.NearkinError(f"There is no file {brief(reference)}. For a stored stack, give --db URL.")
            return nk.Stack.load(path)
        stack: nk.Stack = self.required().load_stack(reference, allow_files=allow_files)
        return stack


AllowFiles = Annotated[
    bool, _option(_DATABASE, None, "Let what is stored open the files that it names.", "--allow-files")
]
WriteTo = Annotated[str | None, _option(_DATABASE, "TABLE", "Write the result to this table, and do not print it.")]


@dataclass(kw_only=True)
class Source:
    """Where the rows are: a file, or a table, a saved index or a recipe of the database."""

    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", show_default=False, help="CSV, TSV, Parquet, JSON Lines or xlsx."),
    ] = None
    id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of ids. Without it, ids are positions from 0.")
    ] = None
    reading: Reading
    db: Database
    table: Annotated[str | None, _option(_DATABASE, "NAME", "A table of the database, in place of FILE.")] = None
    index: Annotated[str | None, _option(_DATABASE, "NAME", "A saved index, in place of FILE and a stack.")] = None
    recipe: Annotated[str | None, _option(_DATABASE, "NAME", "A recipe, in place of FILE and a stack.")] = None
    allow_files: AllowFiles = False

    @property
    def in_database(self) -> bool:
        return (self.table, self.index, self.recipe) != (None, None, None)

    def of_file(self, file: Path | None, **changes: Any) -> "Source":
        """Another source, which is read like this one."""
        return replace(replace(self, file=file, table=None, index=None, recipe=None), **changes)

    @cached_property
    def fitted(self) -> nk.Index | None:
        """The index that --index or --recipe names, if either does."""
        if self.index is None and self.recipe is None:
            return None
        if [self.file, self.table, self.index, self.recipe].count(None) < 3:
            raise nk.NearkinError("Give just one of a file, --table, --index and --recipe.")
        db = self.db.required("--index" if self.recipe is None else "--recipe")
        with Bar("Loading"):
            load = db.load_index if self.recipe is None else db.open_recipe
            index: nk.Index = load(self.index or self.recipe, allow_files=self.allow_files)
        if self.id is not None and spelling(self.id, index.corpus.table.columns) != index.corpus.ids.column:
            raise nk.NearkinError("A saved index has its own ids. Leave --id out.")
        self.id, index.corpus.patient = index.corpus.ids.column, True
        return index

    @cached_property
    def rows(self) -> Table:
        if self.fitted is not None:
            ids, table = self.fitted.corpus.ids, self.fitted.corpus.table
            return replace(table, labels=to_column(ids.values)) if ids.column is None else table
        with Bar("Reading"):
            if self.file is not None and self.table is None:
                rows = self.reading.read(self.file, self.id)
            elif self.table is not None and self.file is None:
                rows = Table.of(self.db.required(f"Reading the table {brief(self.table)}").read(self.table))
            else:
                raise nk.NearkinError("Give either a file, or the name of a table with --db. See --help.")
        self.id = self.id and spelling(self.id, rows.columns)
        return rows

    def respell(self, names: Iterable[str]) -> None:
        """Rename the columns that differ from one of `names` in letter case alone."""
        columns, names = self.rows.columns, set(names)
        renamed = {spelling(name, columns.keys() - names): name for name in sorted(names - columns.keys())}
        self.rows = replace(self.rows, columns={renamed.get(name, name): cells for name, cells in columns.items()})
        self.id = self.id and renamed.get(self.id, self.id)

    def infer(self, exclude: Iterable[str] = ()) -> nk.Stack:
        """A guess at a stack for the rows, without their ids."""
        rows = self.rows
        return nk.Stack.infer(rows, [spelling(name, rows.columns) for name in exclude], id=self.id)


Exclude = Annotated[list[str] | None, _option(_STACK, "COLUMN", "Leave a column out of the guess. May repeat.")]


@dataclass(kw_only=True)
class Fitting:
    """What "alike" means for the rows of a `Source`."""

    stack: Annotated[
        str | None,
        _option(_STACK, "FILE|NAME", "A stack file, or a stored NAME or NAME@VERSION. Without it, one is guessed."),
    ] = None
    weight: Annotated[list[str] | None, _option(_STACK, "FIELD=N", "A field's weight. May repeat.")] = None
    exclude: Exclude = None
    cache: Annotated[
        bool, _option(_DATABASE, None, "Add these rows' costly signatures to the database's cache.", "--cache")
    ] = False

    def index(self, source: Source, unused: Iterable[str] = ()) -> nk.Index:
        """The stack, fitted. One that has to be guessed leaves out the `unused` columns too."""
        if source.fitted is not None:
            return self._reweighted(source.fitted)
        if self.stack is None:
            stack = source.infer([*(self.exclude or ()), *unused])
        elif self.exclude:
            raise nk.NearkinError("--exclude is for a guessed stack. With --stack, give the field --weight FIELD=0.")
        else:
            stack = source.db.load_stack(self.stack, source.allow_files)
            source.respell(name for field in stack.leaves().values() for name in field.columns)
        weights = {spelling(name, stack.fields): weight for name, weight in parse_weights(self.weight or ()).items()}
        for name in weights.keys() & (stack.reasons.keys() - stack.fields.keys()):
            raise nk.NearkinError(
                f"{brief(name)} has no weight to set: the guessed stack leaves it out, as {stack.reasons[name]}. "
                "Save the output of `nearkin infer`, add the field, and give the file to --stack."
            )
        db = source.db.required("--cache") if self.cache else source.db.optional and source.db.optional.privately()
        bar = Bar("Fitting")
        with bar:
            index = stack.with_weights(weights).fit(source.rows, source.id, db=db, progress=bar.update)
        index.corpus.patient = True  # No later search will gain from what this command builds.
        return index

    def _reweighted(self, index: nk.Index) -> nk.Index:
        if self.stack is not None or self.exclude:
            raise nk.NearkinError("A saved index or a recipe has its own stack. To change that, use --weight.")
        weights = {spelling(name, index.stack.fields): w for name, w in parse_weights(self.weight or ()).items()}
        return nk.Index(index.stack.with_weights(weights), index.corpus) if weights else index


@dataclass(kw_only=True)
class Running:
    """How searches run, for every command that makes them."""

    min_coverage: Annotated[
        float | None, _option(_SEARCH, "SHARE", "Pass over rows that share less of the query's weight.")
    ] = None
    recall: Annotated[
        float | None, _option(_SEARCH, "SHARE", "Allow an approximate search that finds this share of the matches.")
    ] = None
    threads: Annotated[int | None, _option(_SEARCH, "N", "How many threads to use. By default, one per core.")] = None
    scheduler: Annotated[
        str | None, _option(_SEARCH, "ADDRESS", "Search on the workers of a Dask scheduler, such as tcp://host:8786.")
    ] = None

    @contextmanager
    def options(self, activity: str | None = None) -> Iterator["TaskOptions"]:
        """The keywords for a search or a task, good inside `with`. With an `activity`, it shows its progress."""
        options: TaskOptions = {"min_coverage": self.min_coverage, "recall": self.recall, "threads": self.threads}
        with ExitStack() as cleanup:
            if self.scheduler is not None:
                options["client"] = cleanup.enter_context(_dask_client(self.scheduler))
            if activity is not None:
                bar = Bar(activity)
                cleanup.enter_context(bar)
                options["progress"] = bar.update
            yield options


def _dask_client(address: str) -> Any:
    client_type = require("distributed", "dask").Client
    try:
        return client_type(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise nk.NearkinError(f"Cannot reach a Dask scheduler at {brief(address)}: {error}") from None


@dataclass(kw_only=True)
class Search:
    where: Annotated[
        list[str] | None, _option(_SEARCH, "CONDITION", "What a match must meet, such as 'price<5000'. May repeat.")
    ] = None
    same: Annotated[list[str] | None, _option(_SEARCH, "COLUMN", "A match must equal its query here. May repeat.")] = (
        None
    )
    different: Annotated[
        list[str] | None, _option(_SEARCH, "COLUMN", "A match must differ from its query here. May repeat.")
    ] = None
    limit_per: Annotated[
        list[str] | None, _option(_SEARCH, "COLUMN=N", "At most N matches of a query may share a value. May repeat.")
    ] = None
    running: Running

    @contextmanager
    def options(self, rows: Table) -> Iterator[BatchOptions]:
        """The keywords for a search of many queries among `rows`."""
        limits = {}
        for setting in self.limit_per or ():
            name, _, count = setting.rpartition("=")
            if not (name and count.strip().isdecimal()):
                raise nk.NearkinError(f"--limit-per takes COLUMN=N, such as brand=2, not {brief(setting)}.")
            limits[spelling(name.strip(), rows.columns)] = int(count)
        filters = {
            "where": passing_rows(rows, self.where) if self.where else None,
            "same": [spelling(name, rows.columns) for name in self.same or ()],
            "different": [spelling(name, rows.columns) for name in self.different or ()],
            "limit_per": limits,
        }
        with self.running.options() as running:
            yield cast(BatchOptions, {**running, **filters})
