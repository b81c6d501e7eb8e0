"""The options that every search takes, and their checks."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypedDict

from nearkin.errors import NearkinError, brief, require_known
from nearkin.runtime.workers import Progress

Method: TypeAlias = Literal["auto", "scan", "blocks", "cascade", "shortlist"]


class SearchOptions(TypedDict, total=False):
    where: Any
    """The rows that may match: an `nk.col` expression, or a boolean mask in row order."""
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


class BatchOptions(SearchOptions, total=False):
    id: str | None
    """The column of ids in the table of queries, if it is not named like the index's own."""
    threads: int | None
    """By default, one per core."""
    progress: Progress
    memory: int | None
    """The bytes that the result may take. By default, two thirds of what is free."""


def check_names(options: Mapping[str, Any], known: Any) -> None:
    require_known("search option", options, known.__optional_keys__)


def checked_count(k: Any) -> int:
    if (type(k) is not int and (isinstance(k, bool) or not isinstance(k, Integral))) or k < 1:
        raise NearkinError(f"`k` is a whole number from 1 up, not {brief(k)}.")
    return int(k)


def checked_share(name: str, share: Any, default: Any = None) -> Any:
    if share is None:
        return default
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
        raise NearkinError(f"`{name}` is a number from 0 to 1, not {brief(share)}.")
    return float(share)
