"""Everything that the engine takes on trust from a metric, checked."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from nearkin.contracts.candidates import MOST_GROUPS, MOST_TRAITS, CandidateIndex, Pairs, Scored
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import SLACK, Floats, Mask
from nearkin.data.column import objects
from nearkin.data.encoded import Bundle, Ragged, concat_encoded
from nearkin.errors import NearkinError
from nearkin.registry import to_metric
from nearkin.testing.trial import Trial


def check_metric(metric: Metric, values: Iterable[Any]) -> None:
    """Raise `AssertionError` for any claim of a metric that does not hold on these cells.

    A dozen or two varied cells are enough. Include repeats, near misses and extremes. Figures must agree to
    1e-9, or to 1e-5 for a metric that computes in float32.

    >>> import nearkin as nk
    >>> check_metric(nk.metric("numeric"), [3, 1, 4, 1, 5, 9])
    """
    metric = to_metric(metric)
    try:
        trial = Trial(metric, values)
        for check in (_range, _properties, _batches, _encoding, _bounds, _index, _spec, _statistics, _row_order):
            check(trial)
    except NearkinError as error:
        raise AssertionError(f"{metric.name}: {error}") from error


def _range(trial: Trial) -> None:
    scores = trial.similarities
    valid = (scores >= -trial.slack) & (scores <= 1 + trial.slack) | (trial.metric.abstains & np.isnan(scores))
    trial.require(valid, "a similarity is outside the range [0, 1]", scores)


def _properties(trial: Trial) -> None:
    metric, scores = trial.metric, trial.similarities
    if metric.symmetric:
        trial.require_equal(scores, scores.T, "it declares `symmetric`, but the two directions differ")
    if metric.identity:
        alike = ~np.eye(len(scores), dtype=bool) | np.isclose(scores, 1, 0, trial.slack) | np.isnan(scores)
        trial.require(alike, "it declares `identity`, but a value is not wholly like itself", scores)
    if metric.triangle:
        direct = trial.table(metric.distance_many)
        detour = (direct[:, :, None] + direct[None, :, :]).min(axis=1)
        holds = direct <= detour * (1 + trial.slack) + trial.slack
        trial.require(holds, "it declares `triangle`, but a distance exceeds a detour", direct, detour)
        trial.require_equal(
            trial.table(lambda a, b: metric.similarity_at(metric.distance_many(a, b))),
            scores,
            "similarity_at does not invert distance_many",
        )


def _batches(trial: Trial) -> None:
    metric = trial.metric
    # A plugin's own `measure` takes encoded values, where a built-in's takes raw cells.
    own = type(metric).measure is not Metric.measure and type(metric).measure_many is Metric.measure_many
    if not own:
        trial.require_equal(trial.measures, trial.pairwise(metric.measure), "the batch and scalar measures differ")
    scalar = trial.pairwise(metric.similarity)
    trial.require_equal(trial.similarities, scalar, "the batch and scalar similarities differ")
    firsts, seconds = np.indices(scalar.shape).reshape(2, -1)
    if (paired := metric.similarity_pairs(trial.encoded[firsts], trial.encoded[seconds])) is not None:
        trial.require_equal(paired.reshape(scalar.shape), scalar, "the paired and scalar similarities differ")
    if (paired := metric.measure_pairs(trial.encoded[firsts], trial.encoded[seconds])) is not None:
        trial.require_equal(paired.reshape(scalar.shape), trial.measures, "the paired and batch measures differ")
    _table(trial, lambda queries: metric.similarity_table(queries, trial.encoded), "its table")
    if difference := metric.difference:
        trial.require_equal(trial.table(difference.similarities), scalar, "`difference` is not the similarity")


def _table(trial: Trial, tabulate: Callable[[Any], Floats | None], whose: str) -> None:
    if (table := tabulate(trial.encoded)) is None:
        return
    scores, line = trial.similarities, tabulate(trial.encoded[:1])
    if np.shape(table) != scores.shape or (line is not None and np.shape(line) != scores[:1].shape):
        raise AssertionError(
            f"{trial.metric.name}: {whose} must have a row for each query and a column for each value."
        )
    trial.require_equal(table, scores, f"{whose} and the similarities differ")
    if np.shares_memory(table, tabulate(trial.encoded)):
        raise AssertionError(f"{trial.metric.name}: {whose} must be a new array, since the engine writes over it.")


def _encoding(trial: Trial) -> None:
    metric = trial.metric
    alone = concat_encoded([metric.encode(objects([metric.parse(cell)])) for cell in trial.cells])
    scores = np.array([metric.similarity_many(trial.encoded[i], alone) for i in range(len(alone))])
    trial.require_equal(scores, trial.similarities, "values that were parsed and encoded one by one score differently")


def _bounds(trial: Trial) -> None:
    metric, scores = trial.metric, trial.similarities
    if metric.upper_bounds(trial.encoded[0], trial.encoded) is not None:
        _require_bounds(trial, trial.table(lambda a, b: _or_ones(metric.upper_bounds(a, b), len(b))), trial.slack)
    if axes := metric.axes:
        if not (isinstance(trial.encoded, np.ndarray) and trial.encoded.ndim == 2):
            raise AssertionError(f"{metric.name}: it has `axes`, but its values are not encoded as rows of floats.")
        bounds = trial.table(axes.between)
        trial.require(~(bounds + trial.slack < scores), "a similarity exceeds the curve of its `axes`", bounds, scores)
        if axes.exact:
            trial.require(bounds == scores, "its `axes` are `exact`, but it does not score by them", bounds, scores)
    for floors in (scores, scores / 2, (1 + scores) / 2):
        floors = np.nan_to_num(floors)
        # The engine lowers every floor by the slack, too.
        lowered = enumerate(floors - trial.slack)
        early = np.array([metric.similarity_above(trial.encoded[i], trial.encoded, row) for i, row in lowered])
        honest = np.isclose(early, scores, 0, trial.slack, equal_nan=True) | ((scores < floors) & (early < floors))
        trial.require(honest, "it gave up on a value that reaches its floor, or overstated one", early, scores)


def _index(trial: Trial) -> None:
    index, scores = trial.metric.candidate_index(trial.encoded), trial.similarities
    if index is None:
        return
    # The engine cannot widen a shortlist, so an index gets no more slack for being in float32.
    _require_bounds(trial, trial.table(lambda a, b: _or_ones(index.upper_bounds(a), len(b))), SLACK)
    backwards = np.arange(len(scores))[::-1]
    _require_bounds(trial, trial.table(lambda a, b: _or_ones(index.bounds_at(a, backwards), len(b))[::-1]), SLACK)
    if not 0 < index.reach <= 1:
        raise AssertionError(f"{trial.metric.name}: its index's `reach` is {index.reach}, which is not a share.")
    _table(trial, index.table, "its index's table")
    _traits(trial, index)
    _sweep(trial, index)
    positive = np.sort(scores[scores > 2 * SLACK])
    for floor in positive[np.linspace(0, len(positive) - 1, 5, dtype=int)] if len(positive) else ():
        if (pairs := index.above(trial.encoded, floor - SLACK)) is not None:
            trial.require(
                _listed(pairs, scores) | ~(scores >= floor), f"its index misses a pair above {floor:.6g}", scores
            )
    for k, allowed in ((1, None), (3, None), (2, np.arange(len(scores)) % 2 == 0)):
        if (pairs := index.nearest(trial.encoded, k, allowed)) is not None:
            open_ = np.nan_to_num(scores if allowed is None else np.where(allowed, scores, 0))
            needed = (open_ >= np.sort(open_)[:, [-min(k, len(scores))]]) & (open_ > SLACK)
            listed = _listed(pairs, scores)
            answered = listed.any(axis=1, keepdims=True)
            trial.require(listed | ~(needed & answered), f"its index misses one of the {k} nearest", scores)


def _traits(trial: Trial, index: CandidateIndex) -> None:
    def bounds(a: Any, _: Any) -> Floats:
        bits, table = index.trait_bounds(a)
        shared = np.bitwise_count(words & np.uint64(bits))
        return np.where(groups < MOST_GROUPS, table[np.minimum(groups, MOST_GROUPS - 1), shared], 1.0)

    if (traits := index.traits()) is not None:
        words, groups = traits
        if words.dtype != np.uint64 or int(words.max()) >> MOST_TRAITS:
            raise AssertionError(f"An index's traits must be the lowest {MOST_TRAITS} bits of a uint64.")
        _require_bounds(trial, trial.table(bounds), SLACK)


def _sweep(trial: Trial, index: CandidateIndex) -> None:
    scores = trial.similarities
    floors = np.maximum(np.median(np.nan_to_num(scores), axis=1), 2 * SLACK)
    if (batches := index.sweep(trial.encoded, lambda: floors - SLACK)) is None:
        return
    bounds = np.full(scores.shape, np.nan)
    for pairs, most in batches:
        trial.require(np.isnan(bounds) | ~_listed(pairs, scores), "its index sweeps a pair twice", scores)
        bounds[pairs] = most
    trial.require(~np.isnan(bounds) | ~(scores >= floors[:, None]), "its index's sweep misses a pair", scores)
    _require_bounds(trial, bounds, SLACK)


def _spec(trial: Trial) -> None:
    metric = trial.unfitted
    copy = type(metric)(**json.loads(json.dumps(metric.options(), allow_nan=False)))
    if copy.options() != metric.options():
        raise AssertionError(f"{metric.name}: its spec changes in a round trip through JSON.")
    _require_same(trial, copy.fit(trial.column), "its spec's round trip through JSON changes a similarity")


def _statistics(trial: Trial) -> None:
    def plain(value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(isinstance(key, str) and plain(inner) for key, inner in value.items())
        if isinstance(value, list | tuple):
            return all(map(plain, value))
        return value is None or isinstance(value, str | int | float | np.generic | np.ndarray | Ragged | Bundle)

    if not plain(trial.metric.stats):
        raise AssertionError(f"{trial.metric.name}: its statistics are not plain data and arrays.")
    _require_same(trial, trial.unfitted.with_stats(trial.metric.stats), "it keeps fitted state outside `stats`")


def _row_order(trial: Trial) -> None:
    size = len(trial.column)
    for order in (np.arange(size)[::-1], np.random.default_rng(0).permutation(size)):
        shuffled = trial.unfitted.fit([trial.column[row] for row in order])
        _require_same(trial, shuffled, "the order of the fitted rows changes a similarity")


def _require_same(trial: Trial, other: Metric, claim: str) -> None:
    encoded = other.encode(objects([other.parse(cell) for cell in trial.cells]))
    scores = np.array([other.similarity_many(encoded[i], encoded) for i in range(len(encoded))])
    trial.require_equal(scores, trial.similarities, claim)


def _require_bounds(trial: Trial, bounds: Floats, slack: float) -> None:
    scores = trial.similarities
    trial.require(~(bounds + slack < scores), "a bound is below the similarity that it bounds", bounds, scores)


def _or_ones(bounds: Floats | None, count: int) -> Floats:
    return np.ones(count) if bounds is None else bounds


def _listed(pairs: Pairs | Scored, scores: Floats) -> Mask:
    listed = np.zeros(scores.shape, bool)
    listed[pairs[:2]] = True
    if listed.sum() < len(pairs.queries):
        raise AssertionError("An index listed a pair twice.")
    if isinstance(pairs, Scored) and not np.array_equal(pairs.similarities, scores[pairs[:2]]):
        raise AssertionError("An index scored a pair otherwise than `similarity_many` does, if only in the last digit.")
    return listed
