"""Weights that give each field of a guess a fair say, found by scoring a sample of rows against each other.

Under equal weights, a field whose scores swing between 0 and 1 decides more than one whose scores hardly vary, and
ten fields that say the same thing decide everything. Two fields repeat each other as far as they find the same pairs
alike: that is their squared distance correlation, which treats numbers, labels and places in one way.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nearkin.contracts.fitting import fit_column
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import Array, Floats, Ints
from nearkin.data.column import Column, content_keys
from nearkin.data.table import Table
from nearkin.errors import NearkinError
from nearkin.stack.field import Field

_MOST_ROWS, _FEWEST_ROWS = 400, 20
_MOST_SCORES = 8_000_000
_MOST_FIELDS = 1000
_FEWEST_TELLING_ROWS = 6
_MOST_CELLS_TO_SORT = 2_000_000
_USUAL_SPREAD, _LEAST_SPREAD = 0.28, 0.2
"""The deviation of the scores of numbers compared by rank, which weigh 1; and the least that a weight makes up for."""
_ALL_OR_NOTHING = 0.75
"""A field that scores only 0 or 1 cannot tell a near miss from a far one."""
_RELATED, _REPEATED, _COPIED = 0.6, 0.8, 0.995
"""Correlations at which two fields begin to count as repeats, count in full, and are one column written twice."""
_MOST_SAY, _SHARE_OF_THE_REST = 4, 0.8
"""What was measured in several ways may matter more, so repeats weigh up to four fields, but less than the rest."""
_NEARLY_ONE = 0.15
_NAMED = 3


def balance(fields: Mapping[str, Field], table: Table) -> dict[str, tuple[float, str]]:
    """The weight of each field that should not weigh 1, and the reason for it."""
    cheap = {name: field for name, field in fields.items() if _is_cheap(field.metric)}
    if len(fields) < 2 or not 0 < len(cheap) <= _MOST_FIELDS or table.size < _FEWEST_ROWS:
        return {}
    columns = [name for field in cheap.values() for name in field.columns]
    size = min(table.size, _MOST_ROWS, int((_MOST_SCORES / len(cheap)) ** 0.5))
    sample = Table(table.select(columns, _some_rows([table[name] for name in columns], size)), size)
    scores = np.array([_similarities(field, sample) for field in cheap.values()])
    graded = ((scores > 0) & (scores < 1)).any(axis=(1, 2))
    spreads, correlations = _spreads_and_correlations(scores)

    fair = _USUAL_SPREAD / np.maximum(spreads, _LEAST_SPREAD) * np.where(graded, 1, _ALL_OR_NOTHING)
    fair = np.where(abs(fair - 1) < _NEARLY_ONE, 1, fair.round(1))
    shares = _shares(correlations, fair, others=len(fields) - len(cheap))
    names, weighed = list(cheap), {}
    for name, weight, share, row in zip(names, fair.tolist(), shares.tolist(), correlations, strict=True):
        if share < 1 - _NEARLY_ONE:
            repeated = [names[at] for at in np.argsort(-row.round(2), kind="stable") if row[at] > _RELATED]
            repeated.remove(name)
            more = f" and {len(repeated) - _NAMED} more" if len(repeated) > _NAMED else ""
            why = f"it shares its weight with {', '.join(map(repr, repeated[:_NAMED]))}{more}, which it repeats"
            weighed[name] = float(f"{weight * share:.2g}"), why
        elif weight != 1:
            weighed[name] = (
                weight,
                f"its scores vary {'widely, so it weighs less' if weight < 1 else 'little, so it weighs more'}",
            )
    return weighed


def _shares(correlations: Floats, weights: Floats, others: int) -> Floats:
    """How much of its weight each field keeps, beside those that it repeats."""
    repeats = np.clip((correlations - _RELATED) / (_REPEATED - _RELATED), 0, 1)
    copies = (correlations >= _COPIED).sum(axis=1)
    group = (repeats / copies).sum(axis=1)
    rest = others + ((1 - repeats) * weights / copies).sum(axis=1)
    say = np.minimum(np.minimum(group, _MOST_SAY), np.maximum(_SHARE_OF_THE_REST * rest / weights, 1))
    shares: Floats = say / group / copies
    return shares


def _some_rows(columns: list[Column], size: int) -> Ints:
    """A seeded sample. It holds the same rows in any order of the table, unless that is too large to sort quickly."""
    count = len(columns[0])
    if count * len(columns) > _MOST_CELLS_TO_SORT:
        return np.random.default_rng(0).choice(count, size, replace=False)
    places = [np.append(np.unique(content_keys(c.values), return_inverse=True)[1], -1)[c.codes] for c in columns]
    return Column(np.column_stack(places), np.arange(count)).sample(size)


def _is_cheap(metric: Metric) -> bool:
    """Whether it is a kind whose values are a few floats. Asked of the class, since it is not fitted yet."""
    kind: Any = type(metric)
    return any(getattr(kind, claim) not in (None, getattr(Metric, claim)) for claim in ("difference", "axes"))


def _similarities(field: Field, sample: Table) -> Array:
    """Of every pair of different rows; NaN where either has a gap."""
    scores = np.full((sample.size, sample.size), np.nan, np.float32)
    try:
        fitted = fit_column(field.metric, sample.cells(field.columns))
    except NearkinError:  # The fit of the whole table will name the row.
        return scores
    if len(rows := np.flatnonzero(fitted.codes >= 0)):
        values, metric = fitted.values[fitted.codes[rows]], fitted.metric
        if difference := metric.difference:
            block = difference.similarities(values[:, None], values)
        else:
            block = np.array([metric.similarity_many(value, values) for value in values])
        scores[np.ix_(rows, rows)] = block
    np.fill_diagonal(scores, np.nan)
    return scores


def _spreads_and_correlations(scores: Array) -> tuple[Floats, Floats]:
    """Of the scores less their rows' means, over the pairs that are known. It overwrites `scores`."""
    known = ~np.isnan(scores)
    scores[~known] = 0
    counts = np.maximum(known.sum(axis=2, dtype=np.float32), 1)
    means = scores.sum(axis=2) / counts
    overall = (means * counts).sum(axis=1) / np.maximum(known.sum(axis=(1, 2), dtype=np.float32), 1)
    scores -= means[:, :, None]
    scores -= (means - overall[:, None])[:, None, :]
    scores *= known

    flat, both = scores.reshape(len(scores), -1), known.reshape(len(scores), -1).astype(np.float32)
    squares = flat * flat
    sizes = squares @ both.T
    correlations = flat @ flat.T / np.sqrt(sizes * sizes.T + 1e-6)
    # Two rare flags that are set in the same few rows, or columns that seldom meet, agree by chance.
    by_row = squares.reshape(scores.shape).sum(axis=2)
    telling = by_row.sum(axis=1) ** 2 > _FEWEST_TELLING_ROWS * (by_row**2).sum(axis=1)
    filled = (known.sum(axis=2) > 0).astype(np.float32)
    trusted = np.outer(telling, telling) & (filled @ filled.T >= _FEWEST_ROWS)
    result: Floats = np.where(trusted, correlations, 0.0).astype(np.float64)
    np.fill_diagonal(result, 1)
    return np.sqrt(np.diag(sizes) / np.maximum(both.sum(axis=1), 1), dtype=np.float64), result
