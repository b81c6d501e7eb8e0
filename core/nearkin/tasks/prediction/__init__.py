"""Predicting a number from those of the nearest rows."""

from typing import Any, Unpack

from nearkin.data.arrays import Floats
from nearkin.index.index import Index
from nearkin.tasks.amounts import hidden_amounts
from nearkin.tasks.prediction.predictor import Predictor, check_level
from nearkin.tasks.prediction.result import Comparables, Estimates
from nearkin.tasks.space import Space, TaskOptions

__all__ = ["Comparables", "Estimates", "estimate", "predict"]


def predict(
    index: Index,
    values: Any,
    queries: Any = None,
    k: int = 10,
    *,
    weighted: bool = False,
    adjust: bool = False,
    **options: Unpack[TaskOptions],
) -> Floats:
    """A number for each record of a table: the mean of its `k` nearest rows' values, or NaN if it has none.

    `values` has one per row of the index, or names a column, which is then not compared. Rows with no value are
    not neighbours. With no `queries`, each of the index's own rows is predicted from the others. `weighted` counts
    each neighbour by its similarity. `adjust` first corrects each one's value for how the query differs from it.

    >>> import nearkin as nk
    >>> flats = {"area": [40, 50, 60, 70, 80, 90], "price": [200, 250, 300, 350, 400, 450]}
    >>> index = nk.Stack({"area": "numeric"}).fit(flats)
    >>> nk.predict(index, "price", {"area": [52, 78]}, k=2).tolist()
    [275.0, 375.0]
    >>> nk.predict(index, "price", {"area": [52, 78]}, k=2, adjust=True).round().tolist()
    [260.0, 390.0]
    """
    predictor = Predictor(*hidden_amounts(Space.of(index, options), values), k, weighted, adjust)
    return predictor.guess(predictor.ask(queries)).values


def estimate(
    index: Index,
    values: Any,
    queries: Any = None,
    k: int = 10,
    *,
    weighted: bool = False,
    adjust: bool = False,
    level: float = 0.9,
    **options: Unpack[TaskOptions],
) -> Estimates:
    """`predict`, with intervals that hold about `level` of the true values, and the rows behind each answer."""
    check_level(level)
    predictor = Predictor(*hidden_amounts(Space.of(index, options), values), k, weighted, adjust)
    guesses = predictor.guess(asked := predictor.ask(queries))
    return Estimates(guesses.values, *predictor.interval(guesses, level), level, predictor, asked)
