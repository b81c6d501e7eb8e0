"""What a valuer does: each neighbour's value is corrected for the ways in which the query differs from it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.scoring.rows import Rows
from nearkin.tasks.additive import Additive
from nearkin.tasks.space import Neighbors, Space

_FOLDS = 10
_FOCUSES = (0.0, 2.0, 4.0, 8.0)


class Queries(NamedTuple):
    """Some of the rows of a table of queries, or of the index itself, and their neighbours."""

    source: Rows
    positions: Ints
    neighbors: Neighbors

    def take(self, at: slice) -> "Queries":
        rows, scores = self.neighbors
        return Queries(self.source, self.positions[at], Neighbors(rows[at], scores[at]))


class Adjustment:
    """An additive model gives what each difference is worth, and rows with known values show how far to trust it.

    With `relative`, it works in logarithms, so that a difference is worth a share of the value and not a sum.
    """

    def __init__(self, space: Space, amounts: Floats, relative: bool, trial: Queries, shares: Floats) -> None:
        self.corpus, self.amounts, self.relative = space.index.corpus, amounts, relative
        self.targets = np.log(amounts) if relative else amounts
        known = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(amounts)))
        model = Additive(space, known, self.targets[:, None])
        self.terms = model.terms
        # A row of the index is valued by a model that has not seen it. Any other query gets the last, whole one.
        turns = np.arange(len(model.rows)) % _FOLDS
        self.models = np.full(len(amounts), _FOLDS)
        self.models[model.rows] = turns
        self.coefficients = np.hstack([*(model.without(turns == fold) for fold in range(_FOLDS)), model.coefficients])
        rests = self.targets[model.rows, None] - sum(self._effects(self.corpus, model.rows))
        self.bases = np.average(rests, axis=0, weights=turns[:, None] != np.arange(_FOLDS + 1))
        self._calibrate(trial, shares)

    def focused(self, neighbors: Neighbors, shares: Floats, focus: float | None = None) -> Floats:
        """The neighbours' shares, leaning towards the nearest."""
        distances = 1.0 - neighbors.scores
        farthest = (distances * neighbors.found).max(axis=1, keepdims=True) + 1e-9
        leaning = np.exp(-(self.focus if focus is None else focus) * (distances - distances[:, :1]) / farthest) * shares
        focused: Floats = leaning / np.maximum(leaning.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return focused

    def adjusted(self, queries: Queries) -> Floats:
        """Each neighbour's value, as it would be if the neighbour were the query."""
        return self._applied(queries, *self._totals(queries))

    def itemized(self, queries: Queries) -> Floats:
        """What `adjusted` adds to each value: a layer for each field, and a last for what no field explains."""
        differences, unexplained = self._totals(queries)
        parts = np.array([*(self.trust * part for part, _ in self._by_field(queries)), -self.doubt * unexplained])
        if self.relative:
            total = self.trust * differences - self.doubt * unexplained
            rates = np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
            parts *= self.amounts[queries.neighbors.rows] * rates
        return parts

    def _applied(self, queries: Queries, differences: Floats, unexplained: Floats) -> Floats:
        targets = self.targets[queries.neighbors.rows] + self.trust * differences - self.doubt * unexplained
        return np.where(queries.neighbors.found, np.exp(targets) if self.relative else targets, 0.0)

    def _calibrate(self, trial: Queries, shares: Floats) -> None:
        """Sets `trust` in the model, `doubt` of what it leaves unexplained, and `focus`, by least squares."""
        from scipy.optimize import lsq_linear

        near, (differences, unexplained) = trial.neighbors, self._totals(trial)
        gaps = self.targets[trial.positions, None] - self.targets[near.rows]
        gaps /= (scale := np.nanstd(self.targets) or 1.0)
        layers, fits = np.where(near.found, [differences / scale, -unexplained / scale, gaps], 0.0), {}
        for focus in _FOCUSES:
            means = (layers * self.focused(near, shares, focus)).sum(axis=2)
            fits[focus] = lsq_linear(means[:2].T, means[2], (0, 1), "bvls")
        self.focus = min(fits, key=lambda focus: round(fits[focus].cost, 9))
        self.trust, self.doubt = fits[self.focus].x.tolist()
        guesses = (self._applied(trial, differences, unexplained) * self.focused(near, shares)).sum(axis=1)
        self.error = float(np.abs(guesses - self.amounts[trial.positions]).sum())

    def _totals(self, queries: Queries) -> tuple[Floats, Floats]:
        """For each neighbour, what all its differences are worth, and how far its value is from the model's."""
        rows = queries.neighbors.rows
        differences, unexplained = np.zeros(rows.shape), self.targets[rows] - self.bases[self._models(queries), None]
        for difference, effect in self._by_field(queries):
            differences += difference
            unexplained -= effect
        return differences, unexplained

    def _by_field(self, queries: Queries) -> Iterator[tuple[Floats, Floats]]:
        """For each field, what each neighbour's difference in it is worth, and the neighbour's own effect."""
        rows, places = np.unique(queries.neighbors.rows.clip(0), return_inverse=True)
        models, positions = self._models(queries), queries.positions
        effects = zip(self._effects(queries.source, positions), self._effects(self.corpus, rows), strict=True)
        for term, (asking, asked) in zip(self.terms, effects, strict=True):
            own, theirs = asking[np.arange(len(models)), models], asked[places, models[:, None]]
            compared = queries.source.fields[term.number].present[positions] | term.basis.reads_gaps
            yield (own[:, None] - theirs) * compared[:, None], theirs

    def _effects(self, source: Rows, rows: Ints) -> Iterator[Floats]:
        """For each field, its effect in each of the rows under each of the models."""
        return (t.basis.features(source.fields[t.number], rows) @ self.coefficients[t.columns] for t in self.terms)

    def _models(self, queries: Queries) -> Ints:
        own = queries.source is self.corpus
        return self.models[queries.positions] if own else np.full(len(queries.positions), _FOLDS)
