"""What requests and replies hold. All of it is plain data: no field takes a path, an option of a metric, or code."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import to_json

from nearkin.serve import limits

_DEEPEST_CELL = 8
_RECORD = f"a record whose values are valid text or data, up to {limits.CELL_LENGTH:,} long and {_DEEPEST_CELL} deep"


def _one_of(forms: str) -> WrapValidator:
    """One complaint for a union, in place of one for each of its members."""

    def check(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValueError:
            raise ValueError(f"Give {forms}") from None

    return WrapValidator(check)


def _modest(value: Any) -> Any:
    """Work on a cell may grow with the square of its length, and the reply must be able to hold it."""
    level, size = [value], 0
    for _ in range(_DEEPEST_CELL):
        size += sum(len(part) for part in level if isinstance(part, str | list | dict))
        inside = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, list | dict))
        level = [item for items in inside for item in items]
    if level or size > limits.CELL_LENGTH:
        raise ValueError("too large")
    to_json(value)  # Python's JSON lets half a character in.
    return value


Name: TypeAlias = Annotated[str, Field(max_length=1000)]
Id: TypeAlias = Annotated[int | float | Name, _one_of("an id, which is a number or text")]
Record: TypeAlias = dict[Name, Annotated[Any, AfterValidator(_modest)]]
Example: TypeAlias = Annotated[Id | Record, _one_of(f"an id, or {_RECORD}")]
Examples: TypeAlias = Annotated[
    Example | Annotated[list[Example], Field(max_length=limits.EXAMPLES)],
    _one_of(f"an id, {_RECORD}, or a list of up to {limits.EXAMPLES} of those"),
]
Names: TypeAlias = Annotated[Name | list[Name], _one_of("a column's name, or a list of them")]
Scalar: TypeAlias = bool | int | float | Name
Pairs: TypeAlias = Annotated[
    list[Annotated[list[Id], Field(min_length=2, max_length=2)]], Field(max_length=limits.PAIRS)
]
Saved: TypeAlias = Annotated[str, Field(pattern=r"^.+@[0-9]{1,9}$", max_length=1000, description="NAME@VERSION")]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Tuning(Request):
    """Changes to the served stack, for this request alone."""

    stack: Saved | None = None
    """A stack of the database, as NAME@VERSION, to use in its place."""
    metrics: dict[Name, Name] = {}
    """The names of other metrics for some fields."""
    weights: dict[Name, float] = {}
    """Other weights for some fields. 0 drops a field."""


class Filter(Request):
    column: Name
    op: Literal["=", "!=", "<", "<=", ">", ">=", "contains"]
    value: Annotated[
        Scalar | Annotated[list[Scalar], Field(max_length=limits.MATCHES)] | None,
        _one_of(f"a value, null, or a list of up to {limits.MATCHES:,} values"),
    ]
    """With = and !=, a list means any of its values, and null means a gap."""


class Search(Tuning):
    """The words of `Index.top_k`. Give `query` or `like`."""

    query: Example | None = None
    """An id, or a record of some columns. Text is read as a value of its column's kind."""
    like: Examples | None = None
    """A row's score is its mean score over these."""
    unlike: Examples | None = None
    """A row that scores as much with one of these is left out."""
    k: int = Field(default=10, ge=1, le=limits.MATCHES)
    threshold: float = Field(default=0, ge=0, le=1)
    where: list[Filter] = Field(default=[], max_length=limits.FILTERS)
    """A match meets all of these."""
    same: Names | None = None
    different: Names | None = None
    limit_per: dict[Name, Annotated[int, Field(ge=1, le=limits.MATCHES)]] = {}
    min_coverage: float | None = Field(default=None, ge=0, le=1)
    recall: float | None = Field(default=None, gt=0, le=1)
    columns: Annotated[bool | list[Name], _one_of("true, false or a list of columns")] = False
    """The columns to give of each row; true for all."""


class ExplainedSearch(Search):
    explain: bool = False
    """Give each field's part in each score. It needs a single query."""


class Answers(Request):
    """Pairs of ids that a person has judged."""

    similar: Pairs = []
    dissimilar: Pairs = []


class Lesson(Answers, Tuning):
    """Judged pairs, and the stack to start from."""


class StackFile(Tuning):
    format: Literal["toml", "json"] = "toml"


class NewVersion(Tuning):
    name: Name
    note: str = Field(default="", max_length=limits.CELL_LENGTH)


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Refusal(Reply):
    detail: str


class Row(Reply):
    id: Any
    row: dict[str, Any]


class Rows(Reply):
    rows: list[Row]
    total: int
    """How many rows hold the text, listed or not."""


class Part(Reply):
    field: str
    similarity: float | None
    """Null where the field gave no evidence."""
    contribution: float
    """Those of a match add up to its score."""
    assumed: bool
    """Whether the row has a gap here, so that the similarity stands in for one."""


class Match(Reply):
    id: Any
    score: float
    coverage: float
    row: dict[str, Any] | None = None
    """With `columns`."""
    fields: list[Part] | None = None
    """With `explain`."""


class Matches(Reply):
    matches: list[Match]
    query: Row | None = None
    """With `columns`, the single query's own. A record's id is null."""
    notes: list[str] = []
    """Doubts about the request, such as a filter on a label that no row has."""


class Column(Reply):
    name: str
    kind: Literal["number", "date", "flag", "text", "list", "other"]
    choices: list[str] = []
    """Its labels, if it has few."""
    span: tuple[Any, Any] | None = None
    """The least and the greatest number or date."""


class StackField(Reply):
    name: str
    depth: int
    weight: float
    metric: str | None = None
    """Null for a nested stack, whose fields follow."""
    family: str | None = None
    """The plugin that offers the metric."""
    columns: list[str] = []
    separator: str | None = None
    """What parts the items in a cell of text."""


class About(Reply):
    title: str
    key: str
    """Tells this table from others that were served at the same address."""
    rows: int
    id_column: str | None
    columns: list[Column]
    fields: list[StackField]
    has_database: bool
    can_save: bool
    stack_name: str | None


class MetricChoice(Reply):
    name: str
    family: str
    summary: str


class Learned(Reply):
    weights: dict[str, float]
    adopted: bool
    """If not, the held-out pairs spoke against new weights, and these are the old ones."""
    held_out: int
    before: float | None
    """F1 on the held-out pairs; null if there were too few."""
    after: float | None


class Version(Reply):
    name: str
    version: int
    saved_at: datetime
    note: str


class Change(Reply):
    setting: str
    old: Any
    new: Any


class Pair(Reply):
    left: Row
    right: Row
    probability: float


class Duplicates(Reply):
    groups: int
    """How many things have more than one row."""
    repeats: int
    """How many rows would go if each thing kept one."""
    doubtful: list[Pair]
    """The pairs that are most worth an answer, first to last."""
