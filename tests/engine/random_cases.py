"""Seeded random tables, stacks and searches, built to provoke ties, gaps and extreme scales."""

import numpy as np

import nearkin as nk
from nearkin import metrics

COMBINERS = ["mean", "max", "min", "noisy_or"]
RULES = [None, None, None, "typical", "skip", 0, 0.9]
LEVELS = ["low", "fair", "good", "high", "top"]


class Geometric(nk.Combiner):
    name = "geometric"

    def combine(self, scores, weights):
        # Added up in order, so that a pair's score does not depend on its batch even in the last digit.
        weight = sum(share * ~np.isnan(field) for field, share in zip(scores, weights, strict=True))
        return np.nanprod(scores ** weights[:, None], axis=0) ** (1 / weight)


class BestTwo(nk.Combiner):
    """It stays below 1 where weights differ, and a gap never helps."""

    name = "best_two"
    min_coverage = 0.0

    def combine(self, scores, weights):
        return np.sort(np.nan_to_num(scores) * weights[:, None], axis=0)[-2:].sum(axis=0) / 2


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
        (metrics.Euclidean(), rng.integers(5, size=(size, 3)) * rng.choice([1, 0.1, 1e7])),
        (metrics.Manhattan(scale=2, curve="heat"), rng.normal(size=(size, 2))),
        (metrics.Haversine(), np.column_stack([rng.normal(50, 1, size), rng.integers(-180, 180, size)])),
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
    fields = {
        name: nk.Field(field, on_gap=RULES[rng.integers(len(RULES))])
        if rng.random() < 0.2 and "group" not in name
        else field
        for name, field in fields.items()
    }
    combine = [*COMBINERS, "mean", "mean", Geometric(), BestTwo()][rng.integers(len(COMBINERS) + 4)]
    return nk.Stack(fields, weights, combine, on_gap=RULES[rng.integers(len(RULES))])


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
    actual, expected = list(actual), list(expected)
    assert actual == expected, next((pair for pair in zip(actual, expected, strict=False) if pair[0] != pair[1]), None)


def catalogue(rng, size):
    """A table of products with every kind of field, near copies, ties and gaps."""
    family = rng.integers(1 + size // 12, size=size)
    words = np.array(["".join(rng.choice(list("abcdefgh"), rng.integers(3, 9))) for _ in range(60)])
    centers = np.random.default_rng(0).normal(size=(1 + size // 12, 12))
    table = {
        "price": rng.lognormal(3, 1, size).round(rng.integers(2)),
        "size": rng.integers(5, size=size),
        "brand": [f"b{n}" for n in np.minimum(rng.geometric(0.4, size), 8)],
        "shop": [f"s{n}" for n in rng.integers(6, size=size)],
        "batch": family,
        "new": rng.random(size) < 0.3,
        "name": [f"{words[f % 60]} {words[n]}" for f, n in zip(family, rng.integers(60, size=size), strict=True)],
        "tags": [[*words[[f % 7, f % 11]], *rng.choice(words, rng.integers(3))] for f in family],
        "look": (centers[family] + rng.normal(0, 0.6, (size, 12))).round(1),
        "spot": centers[family, :2] + rng.integers(3, size=(size, 2)),
    }
    gaps = {name: rng.random(size) < rng.choice([0, 0, 0.003, 0.25]) for name in table}
    plain = {name: cells.tolist() if isinstance(cells, np.ndarray) else cells for name, cells in table.items()}
    return {name: [None if gap else cell for cell, gap in zip(plain[name], gaps[name], strict=True)] for name in table}


def random_stack(rng, most_costly=2):
    """A stack for a `catalogue`, with at least one plain field."""
    plain = {"price": "numeric", "size": "numeric", "brand": "nominal", "shop": "goodall", "new": "flag"}
    costly = {"name": "levenshtein", "tags": "jaccard", "look": "cosine", "spot": "euclidean"}
    names = [
        *rng.permutation(list(plain))[: rng.integers(1, 5)],
        *rng.permutation(list(costly))[: rng.integers(most_costly + 1)],
    ]
    return _nest(rng, {str(name): (plain | costly)[name] for name in rng.permutation(names)})
