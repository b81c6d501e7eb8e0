"""The fields of records that a library can score too. None has the measure of `name`, `address` or `model_number`."""

import re
from functools import partial

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from benchmarks.data import seeded
from benchmarks.speed.peer import K, Peer, best_of, step_for
from benchmarks.speed.racing import Search

CHANCE, SWAPPED = 0.3, 0.9


def digits_only(cells):
    return list(map(partial(re.compile(r"\D").sub, ""), cells))


def by_edits(rows, swaps=False):
    """The cells have one length, so none holds another. The scale is applied last, to as few scores as can be."""
    rows, options = digits_only(rows), {"scorer": OSA.normalized_similarity}
    holders = {}
    for row, digits in enumerate(rows if swaps else ()):
        holders.setdefault(digits, []).append(row)

    def raw(queries):
        table = process.cdist(queries, rows, workers=-1 if len(queries) > 1 else 1, **options)
        for line, digits in zip(table, queries if swaps else (), strict=False):
            found = holders.get(digits[:4] + digits[6:] + digits[4:6], [])
            line[found] = np.maximum(line[found], CHANCE + SWAPPED * (1 - CHANCE))
        return table

    def scaled(table):
        table -= CHANCE
        table /= 1 - CHANCE
        return np.maximum(table, 0, out=table)

    def nearest(queries):
        if len(queries) > 1 or swaps:
            return scaled(best_of(raw(queries)))
        return scaled(np.array([[hit[1] for hit in process.extract(queries[0], rows, limit=K, **options)]]))

    def pairs(queries, floor):
        found = raw(queries).ravel()
        return scaled(found[np.flatnonzero(found >= CHANCE + floor * (1 - CHANCE))])

    return Peer("rapidfuzz", lambda queries: scaled(raw(queries)), nearest, pairs, digits_only, seconds=0.12)


def written(pattern, count):
    """Random digits in the place of each #, of which the first is not 0."""
    size = pattern.count("#")
    numbers = seeded().integers(10 ** (size - 1), 10**size, count)
    return [pattern.replace("#", "{}").format(*str(number)) for number in numbers.tolist()]


def birthdays(count):
    return (np.datetime64("1930-01-01") + seeded().integers(30_000, size=count)).astype(str).tolist()


def prices(count):
    return seeded().lognormal(3, 1, count)


def ratios(firsts, seconds):
    return np.minimum(firsts, seconds) / np.maximum(firsts, seconds)


def every_ratio(rows):
    return Peer("numpy", lambda queries: ratios(np.asarray(queries)[:, None], rows), step=step_for(rows))


def sorted_amounts(rows):
    """The best lie beside a query among the sorted amounts. It takes `argsort` to know which rows those are."""
    ordered = np.concatenate([np.zeros(K), rows[rows.argsort()], np.full(K, np.inf)])

    def nearest(queries):
        return best_of(ratios(queries[:, None], ordered[ordered.searchsorted(queries)[:, None] + np.arange(-K, K)]))

    def pairs(queries, floor):
        starts, stops = ordered.searchsorted([queries * floor, queries / floor])
        counts = stops - starts
        places = np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
        return ratios(queries.repeat(counts), ordered[places])

    return Peer("numpy, sorted", None, nearest, pairs, np.asarray)


CASES = [
    Search("code", "code", partial(written, "#####-####"), [by_edits], queries=128),
    Search("phone", "phone", partial(written, "(###) ###-####"), [by_edits], queries=128),
    Search("date", "date", birthdays, [partial(by_edits, swaps=True)], queries=128),
    Search("ratio", "ratio", prices, [sorted_amounts, every_ratio]),
]
