"""From a query's neighbours to a number, and to an interval around it."""

import math
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.arrays import Floats
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.tasks.checks import whole_number
from nearkin.tasks.prediction.adjustment import Adjustment, Queries
from nearkin.tasks.space import Neighbors, Space
from nearkin.tasks.ties import voters

_TRIAL_ROWS = 3_000
_FEWEST_TO_ADJUST = 5
_PAIRS_AT_ONCE = 500_000


def check_level(level: Any) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise NearkinError(f"`level` is a share between 0 and 1, such as 0.9, not {brief(level)}.")


class Guesses(NamedTuple):
    values: Floats
    """NaN for a query with no neighbours."""
    spreads: Floats
    """The standard deviation of the neighbours' own values."""


class Predictor:
    """Predicts from the rows whose `amounts` are known. The space must not compare those amounts."""

    def __init__(self, space: Space, amounts: Floats, k: int, weighted: bool, adjust: bool) -> None:
        self.space, self.amounts, self.k, self.weighted = space, amounts, whole_number("k", k), weighted
        self.known = ~np.isnan(amounts)
        self.where = None if self.known.all() else self.known
        self.adjustment = self._best_adjustment() if adjust else None

    def ask(self, queries: Any) -> Queries:
        """The records of a table, or else the index's own rows, with their neighbours."""
        table, corpus = None if queries is None else Table.of(queries), self.space.index.corpus
        neighbors = voters(self.space, self.k, table, self.where)
        source = corpus.encode(table) if table is not None and self.adjustment else corpus
        return Queries(source, np.arange(len(neighbors.rows)), neighbors)

    def guess(self, queries: Queries) -> Guesses:
        guesses = Guesses(*np.empty((2, len(queries.positions))))
        step = max(_PAIRS_AT_ONCE // queries.neighbors.rows.shape[1], 1)
        for start in range(0, len(queries.positions), step):
            part = queries.take(at := slice(start, start + step))
            found, shares = part.neighbors.found, self.shares(part.neighbors)
            own = np.where(found, self.amounts[part.neighbors.rows], 0.0)
            values = (shares * (self.adjustment.adjusted(part) if self.adjustment else own)).sum(axis=1)
            guesses.values[at] = np.where(found[:, 0], values, np.nan)
            guesses.spreads[at] = np.std(own, axis=1, where=found | ~found[:, :1])
        return guesses

    def shares(self, neighbors: Neighbors) -> Floats:
        """Each neighbour's share in its query's answer."""
        shares = self._plain_shares(neighbors)
        return self.adjustment.focused(neighbors, shares) if self.adjustment else shares

    def interval(self, guesses: Guesses, level: float) -> tuple[Floats, Floats]:
        """Conformal bounds (Lei et al., 2018), from the errors of rows that were each predicted by the others.

        An error is measured against how much the neighbours disagree, so doubtful answers get wider bounds.
        """
        check_level(level)
        tried = self.guess(self._trial)
        usual = float(tried.spreads.mean()) if tried.spreads.any() else 1.0
        errors = np.sort((self.amounts[self._trial.positions] - tried.values) / (tried.spreads + usual / 2))
        beyond = math.floor((len(errors) + 1) * (1 - level) / 2 + 1e-9)
        below, above = (errors[beyond - 1], errors[-beyond]) if beyond else (-np.inf, np.inf)
        low, high = (guesses.values + side * (guesses.spreads + usual / 2) for side in (min(below, 0), max(above, 0)))
        floor = 0.0 if np.nanmin(self.amounts) >= 0 else -np.inf
        return np.maximum(low, np.minimum(guesses.values, floor)), high

    @cached_property
    def _trial(self) -> Queries:
        """A sample of the rows that have a value, and have neighbours among the others."""
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(self.known))[:_TRIAL_ROWS])
        near = voters(self.space, self.k, rows, self.where)
        kept = near.found.any(axis=1)
        return Queries(self.space.index.corpus, rows[kept], Neighbors(near.rows[kept], near.scores[kept]))

    def _plain_shares(self, neighbors: Neighbors) -> Floats:
        worth = neighbors.worth(self.weighted)
        shares: Floats = worth / np.maximum(worth.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return shares

    def _best_adjustment(self) -> Adjustment:
        """By sums, or for positive values by shares, whichever misses the known rows by less."""
        if (count := len(self._trial.positions)) < _FEWEST_TO_ADJUST:
            raise NearkinError(
                f"An adjustment is worked out from at least {_FEWEST_TO_ADJUST} rows that have a value and "
                f"neighbours, and there are {count}. Give more, or do without it."
            )
        kinds = (False, True) if np.nanmin(self.amounts) > 0 else (False,)
        shares = self._plain_shares(self._trial.neighbors)
        tried = (Adjustment(self.space, self.amounts, relative, self._trial, shares) for relative in kinds)
        return min(tried, key=lambda adjustment: adjustment.error)
