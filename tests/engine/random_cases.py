"""Seeded random tables, stacks and searches, built to provoke ties, gaps and extreme scales."""

import numpy as np

import nearkin as nk
from nearkin import metrics

COMBINERS = ["mean", "max", "min", "noisy_or"]
LEVELS = ["low", "fair", "good", "high", "top"]


def plain_column(rng, size):
    """A metric on plain values, and cells for it."""
    labels = [f"v{code}" for code in np.minimum(rng.geometric(0.3, size), 9)]
    kinds = [
        (metrics.Numeric(), rng.normal(size=size)),
        (metrics.Numeric(), rng.integers(4, size=size)),
        (metrics.Numeric(), np.full(size, 7)),
        (metrics.Numeric(scale=0.5), rng.lognormal(sigma=3, size=size)),
        (metrics.Numeric(scale=1), 5e8 * rng.integers(3, size=size) + rng.integers(9, size=size)),
        (metrics.Numeric(scale=2, curve="heat"), rng.integers(12, size=size) / 2),
        (metrics.Numeric(), np.datetime64("2024-01-01") + rng.integers(40, size=size)),
        (metrics.Nominal(), labels),
        (metrics.Nominal(), rng.integers(size, size=size)),
        (metrics.Ordinal(order=LEVELS), rng.choice(LEVELS, size)),
        (metrics.Flag(), rng.random(size) < 0.3),
        (metrics.Goodall(), labels),
        (metrics.Iof(), labels),
        (metrics.Lookup(table={"a": {"b": 0.7, "c": 0.1}, "b": {"a": 0.2}}), rng.choice(["a", "b", "c"], size)),
        (
            metrics.Hierarchy(),
            [("t", f"g{code // 3}", f"i{code}")[: 2 + code % 2] for code in rng.integers(9, size=size)],
        ),
    ]
    metric, cells = kinds[rng.integers(len(kinds))]
    return metric, cells.tolist() if isinstance(cells, np.ndarray) else cells


def random_case(rng, size, column=plain_column, most_fields=6):
    """A stack, perhaps nested, and a dict of lists with `size` rows."""
    table, fields = {}, {}
    for number in range(rng.integers(1, most_fields + 1)):
        metric, cells = column(rng, size)
        gaps = rng.random(size) < rng.choice([0, 0, 0.02, 0.2, 0.7])
        table[f"c{number}"] = [None if gap else cell for cell, gap in zip(cells, gaps, strict=True)]
        fields[f"c{number}"] = metric
    return _nest(rng, fields), table


def _nest(rng, fields):
    while len(fields) > 2 and rng.random() < 0.45:
        names = list(fields)[: rng.integers(1, len(fields))]
        inner = _nest(rng, {name: fields.pop(name) for name in names})
        fields["group of " + names[0]] = inner
    weights = {name: rng.choice([1, 1, 2, 0.3, 0.01]) for name in fields}
    return nk.Stack(fields, weights, combine=str(rng.choice(COMBINERS)))


def random_options(rng, stack, size):
    options = {}
    if rng.random() < 0.4:
        options["where"] = rng.random(size) < rng.choice([0.02, 0.5])
    if rng.random() < 0.4:
        options["min_coverage"] = rng.choice([0, 0.5, 0.8, 1])
    if rng.random() < 0.4:
        name = str(rng.choice(list(stack.fields)))
        options["weights"] = {name: rng.choice([0, 0.5, 5] if len(stack.fields) > 1 else [3])}
    return options


def rows_of(table, rows):
    return {name: cells[rows] for name, cells in table.items()}


def assert_same(actual, expected):
    assert list(actual) == list(expected)
