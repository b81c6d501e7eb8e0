"""The options that searches take, and their checks."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypedDict

from nearkin.errors import NearkinError, brief, require_known
from nearkin.runtime.workers import Progress

Method: TypeAlias = Literal["auto", "scan", "blocks", "cascade", "shortlist"]


class CommonOptions(TypedDict, total=False):
    where: Any
    """The rows that may match: an `nk.col` expression, or a boolean mask in row order."""
    same: str | Sequence[str] | None
    """Columns in which a match must equal its query."""
    different: str | Sequence[str] | None
    """Columns in which a match must differ from its query."""
    limit_per: Mapping[str, int] | None
    """For each of some columns, how many of a query's matches may share a value."""
    weights: Mapping[str, float] | None
    """Weights to use in place of the stack's own."""
    min_coverage: float | None
    """Pass over rows with less coverage. By default 0.5 under `mean` and `min`, and otherwise 0."""
    recall: float | None
    """Allow an approximate search that is expected to find this share of the true matches."""
    method: Method
    """Force one way to search. It changes the time taken, never the result."""
    client: Any
    """A `dask.distributed.Client` whose workers do the searching."""


class SearchOptions(CommonOptions, total=False):
    like: Any
    """Examples, as ids or records, in place of one query. A row's score is its mean score over them."""
    unlike: Any
    """Examples to stay away from: a row that scores as much with one of these is left out."""


class BatchOptions(CommonOptions, total=False):
    of: Iterable[Any] | None
    """The ids of the rows whose own neighbours are wanted, in place of a table of queries."""
    id: str | None
    """The column of ids in the table of queries, if it is not named like the index's own."""
    threads: int | None
    """By default, one per core."""
    progress: Progress
    memory: int | None
    """The bytes that the result may take. By default, two thirds of what is free."""


def check_names(options: Mapping[str, Any], known: Any) -> None:
    require_known("search option", options, known.__optional_keys__)


def checked_count(k: Any, name: str = "k") -> int:
    if (type(k) is not int and (isinstance(k, bool) or not isinstance(k, Integral))) or k < 1:
        raise NearkinError(f"`{name}` is a whole number from 1 up, not {brief(k)}.")
    return int(k)


def checked_share(name: str, share: Any, default: Any = None) -> Any:
    if share is None:
        return default
    if (type(share) not in (int, float) and (isinstance(share, bool) or not isinstance(share, Real))) or not (
        0 <= float(share) <= 1
    ):
        raise NearkinError(f"`{name}` is a number from 0 to 1, not {brief(share)}.")
    return float(share)


def checked_columns(name: str, columns: Any) -> tuple[str, ...]:
    if columns is None or isinstance(columns, str):
        return () if columns is None else (columns,)
    if not isinstance(columns, list | tuple | set) or not all(isinstance(column, str) for column in columns):
        raise NearkinError(f"`{name}` is a column's name or a list of them, not {brief(columns)}.")
    return tuple(dict.fromkeys(columns))


def checked_limits(limits: Any) -> dict[str, int]:
    if limits is None:
        return {}
    if not isinstance(limits, Mapping):
        raise NearkinError(f"`limit_per` maps columns to counts, such as {{'brand': 2}}, not {brief(limits)}.")
    return {str(column): checked_count(count, f"limit_per[{brief(column)}]") for column, count in limits.items()}
