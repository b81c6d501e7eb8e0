"""Everything that the engine takes on trust from a combiner, checked."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin.contracts.combiner import Combiner
from nearkin.data.arrays import SLACK, Floats, Mask
from nearkin.errors import NearkinError
from nearkin.registry import to_combiner

_PAIRS = 200
_FORMULAS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "mean": lambda s, r: np.nansum(r * s, axis=0) / (r * ~np.isnan(s)).sum(axis=0),
    "max": lambda s, r: np.nanmax(r * s, axis=0),
    "min": lambda s, r: np.nanmin(1 - r * (1 - s), axis=0),
    "noisy_or": lambda s, r: 1 - np.nanprod(1 - r * s, axis=0),
}


def check_combiner(combiner: Combiner) -> None:
    """Raise `AssertionError` for any claim of a combiner that does not hold on seeded similarities and weights.

    >>> import nearkin as nk
    >>> check_combiner(nk.combiner("mean"))
    """
    combiner = to_combiner(combiner)
    try:
        for check in (_range, _batches, _monotone, _gaps, _fold, _contributions, _spec):
            for trial in _trials(combiner):
                check(trial)
    except NearkinError as error:
        raise AssertionError(f"{combiner.name}: {error}") from error


@dataclass(frozen=True)
class _Trial:
    """Some pairs, with a row of similarities for each field."""

    combiner: Combiner
    similarities: Floats
    weights: Floats

    @cached_property
    def scores(self) -> Floats:
        similarities, weights = self.similarities.copy(), self.weights.copy()
        scores = np.asarray(self.combiner.combine(similarities, weights), float)
        if scores.shape != similarities.shape[1:]:
            raise AssertionError(f"{self.combiner.name}: `combine` must return one score per column.")
        if not (np.array_equal(similarities, self.similarities, equal_nan=True) and (weights == self.weights).all()):
            raise AssertionError(f"{self.combiner.name}: `combine` changes the arrays that it is given.")
        return scores

    def take(self, pairs: Mask | slice) -> "_Trial":
        return replace(self, similarities=self.similarities[:, pairs])

    def with_field(self, field: int, values: Floats | float) -> "_Trial":
        similarities = self.similarities.copy()
        similarities[field] = values
        return replace(self, similarities=similarities)

    def require(self, holds: Mask, claim: str, *figures: Floats) -> None:
        """Fail on the first pair for which a claim does not hold, and show its figures."""
        if not holds.all():
            pair = int(np.argmin(holds))
            shown = " and ".join(f"{figure[pair]:.12g}" for figure in figures)
            given = f"the similarities {self.similarities[:, pair].tolist()} and weights {self.weights.tolist()}"
            raise AssertionError(f"{self.combiner.name}: {claim}: {shown}, for {given}.")

    def require_equal(self, actual: Floats, claim: str) -> None:
        self.require(np.abs(actual - self.scores) <= SLACK, claim, actual, self.scores)

    def require_at_most(self, other: "_Trial", claim: str) -> None:
        self.require(self.scores <= other.scores + SLACK, claim, self.scores, other.scores)


def _trials(combiner: Combiner) -> Iterator[_Trial]:
    rng = np.random.default_rng(0)
    for fields in (1, 2, 3, 6):
        for weights in (np.ones(fields), rng.integers(1, 11, fields), 10.0 ** rng.integers(-3, 1, fields)):
            for special in ([0.0, 0.5, 1.0], [0.0, 1.0, np.nan, np.nan]):
                shape = fields, _PAIRS
                similarities = np.where(rng.random(shape) < 0.4, rng.choice(special, shape), rng.random(shape).round(3))
                with_evidence = similarities[:, ~np.isnan(similarities).all(axis=0)]
                yield _Trial(combiner, with_evidence, weights / weights.max())


def _range(trial: _Trial) -> None:
    scores = trial.scores
    trial.require((scores >= -SLACK) & (scores <= 1 + SLACK), "a score is outside the range [0, 1]", scores)


def _batches(trial: _Trial) -> None:
    alone = [trial.take(slice(pair, pair + 1)).scores for pair in range(len(trial.scores))]
    trial.require_equal(np.concatenate(alone), "a pair scores differently alone and in a batch")


def _monotone(trial: _Trial) -> None:
    for field, similarities in enumerate(trial.similarities):
        for step in (0.01, 0.2, 1.0):
            raised = trial.with_field(field, np.minimum(similarities + step, 1.0))
            trial.require_at_most(raised, f"it is not monotone, since raising field {field} lowers the score")


def _gaps(trial: _Trial) -> None:
    least = trial.combiner.min_coverage
    if not 0 <= least <= 1:
        raise AssertionError(f"{trial.combiner.name}: `min_coverage` is {least}, and must be from 0 to 1.")
    for field, similarities in enumerate(trial.similarities):
        if not (gaps := np.isnan(similarities)).any():
            continue
        gapped = trial.take(gaps)
        gapped.require_at_most(gapped.with_field(field, 1.0), f"a gap in field {field} scores above a perfect match")
        if least == 0:
            claim = f"its `min_coverage` is 0, but a gap in field {field} scores above a similarity of 0"
            gapped.require_at_most(gapped.with_field(field, 0.0), claim)


def _fold(trial: _Trial) -> None:
    if (fold := trial.combiner.fold) is None:
        return
    if fold not in _FORMULAS:
        raise AssertionError(f"{trial.combiner.name}: `fold` is {fold!r}, and must be one of {list(_FORMULAS)}.")
    trial.require_equal(_FORMULAS[fold](trial.similarities, trial.weights[:, None]), "`fold` is not its formula")


def _contributions(trial: _Trial) -> None:
    if type(trial.combiner).contributions is Combiner.contributions:
        return
    sound = []
    for similarities, score in zip(trial.similarities.T, trial.scores, strict=True):
        present = ~np.isnan(similarities)
        parts = np.asarray(trial.combiner.contributions(similarities[present], trial.weights[present]), float)
        shaped = parts.shape == (present.sum(),) and np.isfinite(parts).all() and (parts >= 0).all()
        sound.append(shaped and (parts.any() or score <= SLACK))
    claim = "`contributions` must give each field a finite part, none negative, that can add up to the score"
    trial.require(np.array(sound), claim, trial.scores)


def _spec(trial: _Trial) -> None:
    copy = type(trial.combiner)(**json.loads(json.dumps(trial.combiner.options())))
    trial.require_equal(replace(trial, combiner=copy).scores, "its spec's round trip through JSON changes a score")
