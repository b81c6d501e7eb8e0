"""A number as a sum of effects, one from each field, whatever the field holds.

It is a Bayesian linear model on a few features of each field. Each block of features has a prior variance of its
own, estimated from the rows (MacKay, 1992), so a field that explains nothing has next to no effect.
"""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.field import EncodedField
from nearkin.tasks.space import Space

_MOST_ROWS, _MOST_CELLS = 20_000, 12_000_000
_FEATURES_IN_ALL, _MOST_KNOTS = 1_200, 24
_LANDMARKS_PER_KNOT = 3
_FEWEST_GAPS = 10
"""With fewer gaps than this, a field's being blank says nothing."""
_REACH = 0.5
"""How far a trend carries on beyond the fitted numbers, as a share of their range."""
_ROUNDS = 6
_TINY, _LEAST_NOISE = 1e-9, 1e-6


class Basis(ABC):
    """One field as columns of features. Each block is centred, and has a variance of 1 in all."""

    def __init__(self, field: EncodedField, rows: Ints) -> None:
        self.reads_gaps = bool((~field.present[rows]).sum() >= _FEWEST_GAPS)
        blocks = self._with_gaps(field, rows)
        self.sizes = [block.shape[1] for block in blocks]
        centers = [np.nansum(block, axis=0) / np.maximum((block == block).sum(axis=0), 1) for block in blocks]
        spreads = [np.sqrt(np.nansum((b - c) ** 2) / len(rows)) for b, c in zip(blocks, centers, strict=True)]
        self.center = np.concatenate(centers)
        self.factors = np.repeat([1 / spread if spread > _TINY else 0.0 for spread in spreads], self.sizes)

    def features(self, field: EncodedField, rows: Ints) -> Floats:
        """A gap is at the centre."""
        centered = (np.hstack(self._with_gaps(field, rows)) - self.center) * self.factors
        return np.where(np.isnan(centered), 0.0, centered)

    @abstractmethod
    def _blocks(self, field: EncodedField, rows: Ints) -> list[Floats]:
        """Each has a row for each of `rows`, of NaN at a gap."""

    def _with_gaps(self, field: EncodedField, rows: Ints) -> list[Floats]:
        return self._blocks(field, rows) + [np.where(field.present[rows, None], 0.0, 1.0)] * self.reads_gaps


class _Curve(Basis):
    """For a field on a line: a trend, and a ramp between each two quantiles, which lets the trend bend."""

    def __init__(self, field: EncodedField, rows: Ints, count: int) -> None:
        numbers = field.numbers(rows[field.present[rows]])
        self.knots = np.unique(numbers)
        if len(self.knots) > count:
            self.knots = np.unique(np.quantile(numbers, np.linspace(0, 1, count), method="nearest"))
        super().__init__(field, rows)

    def _blocks(self, field: EncodedField, rows: Ints) -> list[Floats]:
        numbers, knots = field.numbers(rows)[:, None], self.knots
        trend = np.clip((numbers - knots[0]) / (knots[-1] - knots[0] or 1.0), -_REACH, 1 + _REACH)
        return [trend, np.clip((numbers - knots[:-1]) / np.diff(knots), 0.0, 1.0)] if len(knots) > 2 else [trend]


class _Likeness(Basis):
    """For any other field: the similarities to its commonest values, made independent (the Nystrom method)."""

    def __init__(self, field: EncodedField, rows: Ints, count: int) -> None:
        held = rows[field.present[rows]]
        values = field.numbers(held) if field.metric.difference else field.codes[held]
        _, firsts, counts = np.unique(values, return_index=True, return_counts=True)
        chosen = held[firsts[np.lexsort((firsts, -counts))[:count]]]
        self.landmarks = [field.value(row) for row in chosen]
        among = self._similarities(field, chosen)
        sizes, axes = np.linalg.eigh((among + among.T) / 2)
        kept = sizes > 1e-6
        self.whitening = axes[:, kept] / np.sqrt(sizes[kept])
        super().__init__(field, rows)

    def _blocks(self, field: EncodedField, rows: Ints) -> list[Floats]:
        return [np.where(field.present[rows, None], self._similarities(field, rows) @ self.whitening, np.nan)]

    def _similarities(self, field: EncodedField, rows: Ints) -> Floats:
        similarities = np.zeros((len(self.landmarks), len(rows)))
        if field.present[rows].any():
            for line, landmark in zip(similarities, self.landmarks, strict=True):
                np.fmax(field.scores(landmark, rows), 0.0, out=line)
        return similarities.T


class Term(NamedTuple):
    number: int
    """The field's, among the stack's leaves."""
    basis: Basis
    columns: slice


class Additive:
    """The model of `targets`, which has a row for each row of the space and a column for each number to explain.

    It is fitted on the first of `rows`, as many as help, so give them shuffled.
    """

    def __init__(self, space: Space, rows: Ints, targets: Floats) -> None:
        self.terms = _terms(space, rows[:_MOST_ROWS])
        width = self.terms[-1].columns.stop
        self.rows = rows[: min(_MOST_ROWS, max(_MOST_CELLS // max(width, 1), 1_000))]
        needed = 8 * width * (2 * len(self.rows) + 4 * width)
        space.require_memory(needed, f"A model of {len(self.terms):,} fields", "Compare many columns as one vector.")
        self.features = np.hstack([term.basis.features(space.fields[term.number], self.rows) for term in self.terms])
        self.features -= self.features.mean(axis=0)
        self.targets = targets[self.rows] - targets[self.rows].mean(axis=0)
        self.gram = self.features.T @ self.features
        self.penalties = self._penalties()
        self.coefficients = self.without(np.zeros(len(self.rows), bool))

    def without(self, held: Mask) -> Floats:
        """The coefficients that the other of its rows would give."""
        out, rest = self.features[held], self.targets - self.targets[~held].mean(axis=0)
        rest[held] = 0.0
        total = out.sum(axis=0)
        gram = self.gram - out.T @ out - np.outer(total, total) / (~held).sum()
        coefficients: Floats = np.linalg.solve(gram + np.diag(self.penalties), self.features.T @ rest)
        return coefficients

    def sizes(self) -> dict[int, float]:
        """How far each field's effect varies, by the field's number."""
        effects = ((t.number, self.features[:, t.columns] @ self.coefficients[t.columns]) for t in self.terms)
        return {number: float(np.sqrt(effect.var(axis=0).sum())) for number, effect in effects}

    def _penalties(self) -> Floats:
        """For each feature, the variance of the noise over the prior variance of its coefficient."""
        from scipy.linalg.lapack import dtrtri

        sizes = [size for term in self.terms for size in term.basis.sizes if size]
        blocks, (count, outputs) = np.repeat(np.arange(len(sizes)), sizes), self.targets.shape
        targets = self.targets / (self.targets.std() or 1.0)
        moments, priors, noise = self.features.T @ targets, np.full(len(sizes), 0.5 / max(len(sizes), 1)), 0.3
        for _ in range(_ROUNDS if sizes else 0):
            checkpoint()
            penalties = noise / priors[blocks]
            root, _ = dtrtri(np.linalg.cholesky(self.gram + np.diag(penalties)), lower=True)  # Of the inverse.
            coefficients = root.T @ (root @ moments)
            determined = np.bincount(blocks, 1 - penalties * (root**2).sum(axis=0)).clip(0)
            squares = np.bincount(blocks, (coefficients**2).mean(axis=1))
            # Each block is drawn towards the usual variance, as if by one more coefficient.
            priors = (squares + np.exp(np.log(priors).mean())) / (determined + 1) + _TINY
            errors = ((targets - self.features @ coefficients) ** 2).sum() / outputs
            noise = max(errors / max(count - 1 - determined.sum(), 1.0), _LEAST_NOISE)
        return np.asarray(noise / priors[blocks])


def _terms(space: Space, rows: Ints) -> list[Term]:
    knots = int(np.clip(min(_FEATURES_IN_ALL, 2 * len(rows)) // len(space.fields), 2, _MOST_KNOTS))
    bases = [
        _Curve(field, rows, knots)
        if (line := field.metric.difference) and line.scale and field.present[rows].any()
        else _Likeness(field, rows, _LANDMARKS_PER_KNOT * knots)
        for field in space.fields.values()
    ]
    spans = pairwise(np.cumsum([0, *(sum(basis.sizes) for basis in bases)]).tolist())
    return [Term(number, basis, slice(*span)) for number, basis, span in zip(space.fields, bases, spans, strict=True)]
