"""Which rows are most like this one, and why? For tables with any kind of column."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from narwhals import col

from nearkin.contracts.combiner import Combiner
from nearkin.contracts.distance import Distance
from nearkin.contracts.hooks import hookimpl
from nearkin.contracts.metric import Metric
from nearkin.database import connect
from nearkin.errors import NearkinError, NearkinWarning
from nearkin.files import read
from nearkin.index.index import Index
from nearkin.index.stack import Stack
from nearkin.registry import combiner, metric
from nearkin.results.explanation import Explanation
from nearkin.results.matches import Matches
from nearkin.stack.field import Field

if TYPE_CHECKING:
    from nearkin.tasks import classify, cluster, duplicates, learn, link, outliers, predict, recommend

__all__ = [
    "Combiner",
    "Distance",
    "Explanation",
    "Field",
    "Index",
    "Matches",
    "Metric",
    "NearkinError",
    "NearkinWarning",
    "Stack",
    "classify",
    "cluster",
    "col",
    "combiner",
    "connect",
    "duplicates",
    "hookimpl",
    "learn",
    "link",
    "metric",
    "outliers",
    "predict",
    "read",
    "recommend",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The tasks load when one is first named, so that a plain search does not wait for them."""
        if name != "tasks" and name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        tasks = import_module("nearkin.tasks")
        return tasks if name == "tasks" else getattr(tasks, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
