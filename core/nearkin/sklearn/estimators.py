from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_into_dataframe
from scipy.sparse import csr_matrix, issparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from nearkin.data.arrays import DECIMALS, Array, Floats, Ints
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.index.stack import Stack
from nearkin.tasks.amounts import read_amounts
from nearkin.tasks.checks import whole_number
from nearkin.tasks.classes import Classes
from nearkin.tasks.prediction.predictor import Guesses, Predictor
from nearkin.tasks.space import NOBODY, Neighbors, Space, TaskOptions
from nearkin.tasks.ties import voters
from nearkin.tasks.voting import shares, winners

Weights = Mapping[str, float] | None


class _OnAStack(BaseEstimator):  # type: ignore[misc]
    """Each `fit` fits the stack anew, so no statistic of a test fold reaches a model."""

    stack: Stack | None
    weights: Weights
    threads: int | None

    def _fit_index(self, X: Any) -> None:
        table = _table(X)
        stack = Stack.infer(table) if self.stack is None else self.stack
        if not isinstance(stack, Stack):
            raise NearkinError(f"`stack` is an nk.Stack, or None to infer one, not {brief(stack)}.")
        self.index_ = stack.with_weights(self.weights or {}).fit(table)
        self.n_features_in_ = len(table.columns)

    def _space(self) -> Space:
        check_is_fitted(self)
        return Space.of(self.index_, TaskOptions(threads=self.threads))

    def _queries(self, space: Space, X: Any) -> Table:
        """A search takes a missing column for gaps, but in a pipeline it is a step gone wrong."""
        table = _table(X)
        if not _has_names(X) and len(table.columns) != self.n_features_in_:
            raise NearkinError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        needed = [name for field in space.fields.values() for name in field.columns]
        if not _are_records(X) and (lacking := [name for name in needed if name not in table.columns]):
            raise NearkinError(f"X lacks the columns {brief(lacking)}. Give the columns that it was fitted on.")
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


class StackClassifier(ClassifierMixin, _OnAStack):  # type: ignore[misc]
    """`nk.classify` as an estimator. A query with no neighbours gets the classes' shares of the fitted rows.

    `X` is any table, or an array, whose columns are then named x0, x1 and so on. With no `stack`, one is inferred.
    `weights` replace the stack's own, so that a search can try some.
    """

    def __init__(
        self,
        stack: Stack | None = None,
        k: int = 1,
        *,
        weighted: bool = False,
        weights: Weights = None,
        threads: int | None = None,
    ) -> None:
        self.stack = stack
        self.k = k
        self.weighted = weighted
        self.weights = weights
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        given, y = y, column_or_1d(y, warn=True)
        if y.dtype.kind not in "OU":
            check_classification_targets(y)
        self._fit_index(X)
        # numpy spells NaN among text as "nan". scikit-learn's scorers take every spelling for a class of its own.
        labels = np.asarray(given, object).ravel() if y.dtype.kind == "U" else y
        classes = Classes.of(Space.of(self.index_, {}), labels, exact=True)
        check_classification_targets(y[classes.known])
        self.classes_, self._codes = classes.names.astype(y.dtype), classes.codes
        self._prior = np.bincount(classes.codes[classes.known]) / classes.known.sum()
        return self

    def predict(self, X: Any) -> Array:
        codes = winners(*self._ballot(X))
        labels: Array = self.classes_[np.where(codes < 0, self._prior.argmax(), codes)]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        probabilities = shares(*self._ballot(X))
        return np.where(np.isnan(probabilities), self._prior, probabilities)

    def _ballot(self, X: Any) -> tuple[Ints, Neighbors, bool]:
        space, known = self._space(), self._codes >= 0
        near = voters(space, whole_number("k", self.k), self._queries(space, X), None if known.all() else known)
        return self._codes, near, self.weighted


class StackRegressor(RegressorMixin, _OnAStack):  # type: ignore[misc]
    """`nk.predict` as an estimator. A query with no neighbours gets the mean of the fitted rows.

    `X`, `stack` and `weights` are as for `StackClassifier`.
    """

    def __init__(
        self,
        stack: Stack | None = None,
        k: int = 10,
        *,
        weighted: bool = False,
        adjust: bool = False,
        weights: Weights = None,
        threads: int | None = None,
    ) -> None:
        self.stack = stack
        self.k = k
        self.weighted = weighted
        self.adjust = adjust
        self.weights = weights
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        y = column_or_1d(y, warn=True)
        self._fit_index(X)
        amounts = read_amounts(y, len(self.index_))
        self._predictor = Predictor(self._space(), amounts, self.k, self.weighted, self.adjust)
        return self

    def predict(self, X: Any) -> Floats:
        values = self._guesses(X).values
        return np.where(np.isnan(values), np.nanmean(self._predictor.amounts), values)

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """A row of a low and a high bound for each query, which hold about `level` of the true values."""
        guesses = self._guesses(X)
        bounds = np.column_stack(self._predictor.interval(guesses, level))
        of_all = np.nanquantile(self._predictor.amounts, [(1 - level) / 2, (1 + level) / 2])
        return np.where(np.isnan(bounds), of_all, bounds)

    def _guesses(self, X: Any) -> Guesses:
        queries = self._queries(self._space(), X)
        return self._predictor.guess(self._predictor.ask(queries))


class StackTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _OnAStack):  # type: ignore[misc]
    """Turns a table into its sparse graph of distances from the fitted rows, for `metric="precomputed"`.

    As from `KNeighborsTransformer`, each row has its `k + 1` nearest, since a fitted row is its own nearest.
    With a `threshold`, it has instead all those that reach that score: all that DBSCAN needs for `eps = 1 -
    threshold`. `X`, `stack` and `weights` are as for `StackClassifier`.
    """

    def __init__(
        self,
        stack: Stack | None = None,
        k: int = 5,
        *,
        threshold: float | None = None,
        weights: Weights = None,
        threads: int | None = None,
    ) -> None:
        self.stack = stack
        self.k = k
        self.threshold = threshold
        self.weights = weights
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_index(X)
        self._n_features_out = len(self.index_)
        return self

    def transform(self, X: Any) -> Any:
        space = self._space()
        queries = self._queries(space, X)
        return _graph(*self._links(space, queries), shape=(queries.size, len(space)))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Each row is at 0 from itself, even under a metric by which a value is not wholly like itself."""
        space = self.fit(X)._space()
        own = np.arange(len(space))
        queries, rows, scores = self._links(space, None)
        return _graph(np.r_[own, queries], np.r_[own, rows], np.r_[np.ones(len(own)), scores], (len(own), len(own)))

    def _links(self, space: Space, queries: Table | None) -> tuple[Ints, Ints, Floats]:
        if self.threshold is not None:
            matches = space.nearest(len(space), queries, threshold=self.threshold)
            return matches.query_rows, matches.rows, matches.scores
        count = min(whole_number("k", self.k) + 1, len(space)) - (queries is None)
        rows, scores = space.neighbors(max(count, 1), queries).first(count)
        # scikit-learn wants every row to have its full count, and pairs with no evidence are unalike.
        for query in np.flatnonzero((rows == NOBODY).any(axis=1)):
            lacking, taken = rows[query] == NOBODY, np.append(rows[query], query if queries is None else NOBODY)
            rows[query, lacking] = np.setdiff1d(np.arange(count + 1), taken)[: lacking.sum()]
        return np.arange(len(rows)).repeat(count), rows.ravel(), scores.ravel()


def _graph(queries: Ints, rows: Ints, scores: Floats, shape: tuple[int, int]) -> Any:
    """Built from its arrays, which keeps distances of 0 and keeps each row nearest first, as scikit-learn expects."""
    order = np.argsort(queries, kind="stable")
    starts = np.searchsorted(queries[order], np.arange(shape[0] + 1))
    return csr_matrix((np.round(1.0 - scores[order], DECIMALS), rows[order], starts), shape=shape)


def _are_records(X: Any) -> bool:
    return isinstance(X, list | tuple) and all(isinstance(record, Mapping) for record in X)


def _has_names(X: Any) -> bool:
    return isinstance(X, Mapping) or _are_records(X) or is_into_dataframe(X)


def _table(X: Any) -> Table:
    """Without a frame's index, which resampling may have repeated."""
    if issparse(X):
        raise NearkinError("X is sparse, which a stack does not read. Give the raw columns, or a dense array.")
    if _has_names(X):
        return replace(Table.of(X), labels=None)
    array = np.asarray(X, object if isinstance(X, list | tuple) else None)
    if array.ndim != 2:
        raise NearkinError(f"X is a table or a 2-D array, and this has {array.ndim} dimensions. Reshape your data.")
    # scikit-learn's checks look for the wording of these two.
    if not array.shape[1]:
        raise NearkinError(f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required. Give columns.")
    if array.dtype.kind == "c":
        raise NearkinError("Complex data not supported. Give the real and imaginary parts as columns of their own.")
    return Table.of({f"x{number}": column for number, column in enumerate(array.T)})
