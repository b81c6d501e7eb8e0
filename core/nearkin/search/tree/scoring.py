"""Kernels that score rows exactly, a strip at a time in float64, by the very operations of the plain scan."""

import math

import numpy as np

from nearkin.data.arrays import TO_DECIMALS, Array, Floats, Ints
from nearkin.runtime.bits import wide
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import inlined, jit
from nearkin.runtime.lanes import (
    as_bits,
    greater,
    lesser,
    loader,
    magnitude,
    root,
    rounded,
    spreader,
    store,
    store_first,
    where,
)
from nearkin.search.tree.program import (
    AXIS,
    HEAT,
    LACKING,
    LINEAR,
    LOOKUP,
    MAX,
    MEAN,
    MIN,
    NESTED,
    NOISY_OR,
    OUTSIDE,
    POINT,
    STRIP,
)

strip, strip_of = loader(STRIP), spreader(np.float64, STRIP)

_TOTAL, _SEEN, _EVIDENCE, _LACKS = range(4)
"""The rows of a level of `sums`."""
SCORE, COVERAGE, _SPARE, _OTHER = range(4)
"""Those of level 0, which is no stack."""


@jit
def score_pairs(
    steps: Array,
    exact: Floats,
    queries: Floats,
    lookups: Floats,
    askers: Ints,
    rows: Ints,
    outside: Floats,
    figures: Floats,
    values: Floats,
    sums: Floats,
) -> None:
    """Write the scores and the coverage of pairs to `figures`, given the similarities of their `outside` fields."""
    steps, queries, lookups, values, sums = borrowed((steps, queries, lookups, values, sums))
    start = wide(0)
    while start < len(rows):
        count = wide(0)
        while count < STRIP and start + count < len(rows) and askers[start + count] == askers[start]:
            for column in range(exact.shape[1]):
                values[0, column, count] = exact[rows[start + count], column]
            for line in range(len(outside)):
                values[0, exact.shape[1] + line, count] = outside[line, start + count]
            count += 1
        score_strip(steps, values, wide(0), count, queries, askers[start], lookups, sums)
        for place in range(count):
            figures[0, start + place], figures[1, start + place] = sums[0, SCORE, place], sums[0, COVERAGE, place]
        start += count


@jit
def score_all(
    steps: Array, exact: Floats, queries: Floats, lookups: Floats, scores: Floats, values: Floats, sums: Floats
) -> None:
    """Every row's score for every query, for as many rows at a time as `values` has room for."""
    steps, queries, lookups, values, sums, scores = borrowed((steps, queries, lookups, values, sums, scores))
    for start in range(0, len(exact), len(values) * STRIP):
        count = min(len(exact) - start, len(values) * STRIP)
        for place in range(count):
            for column in range(exact.shape[1]):
                values[place // STRIP, column, place % STRIP] = exact[np.uint64(start + place), column]
        for number in range(len(queries)):
            for first in range(0, count, STRIP):
                some = min(count - first, STRIP)
                score_strip(steps, values, first // STRIP, some, queries, number, lookups, sums)
                store_first(scores, (number, start + first), strip(sums, (0, SCORE)), some)


@inlined
def score_strip(
    steps: Array, values: Floats, at: int, count: int, queries: Floats, number: int, lookups: Floats, sums: Floats
) -> None:
    """Leave in `sums[0]` the scores and the coverage of the `count` rows whose columns are in `values[at]`.

    `sums[level]` holds a stack's running total, the weight that it has seen, and whether any of its parts was
    compared, or was lacking.
    """
    nought = similarity = compared = lacking = strip_of(0)
    place = wide(0) - 1
    while True:
        place += 1
        step = steps[place]
        level, distance, opposite = step.level, nought, nought
        if step.usual and not step.gappy:  # A run of these is summed in registers.
            total, seen, start = strip(sums, (level, _TOTAL)), strip(sums, (level, _SEEN)), place
            asked = False
            while True:
                step, a = steps[place], queries[number, place]
                if a == a:
                    total += (1 - lesser(magnitude(strip(values, (at, step.line)) - a) * step.rate, 1)) * step.weight
                    seen, asked = seen + step.weight, True
                if step.run == 1 or steps[place + 1].gappy:
                    break
                place += 1
            store(sums, (level, _TOTAL), total)
            store(sums, (level, _SEEN), seen)
            if asked:
                store(sums, (level, _EVIDENCE), strip_of(1))
            for each in range(start, place + 1 if steps[len(steps) - 1].gappy else start):
                compared += steps[each].share if queries[number, each] == queries[number, each] else 0.0
            continue
        while step.form == AXIS:
            b, a = strip(values, (at, step.line)), queries[number, place]
            gap = magnitude(b - a) * step.rate
            distance += gap * gap if step.squared else gap
            if step.spherical:
                gap = (b + a) * step.rate
                opposite += gap * gap
            place += 1
            step = steps[place]

        form, a = step.form, queries[number, place]
        if form == NESTED:
            total, evidence = strip(sums, (level + 1, _TOTAL)), strip(sums, (level + 1, _EVIDENCE))
            if step.inner == MEAN:
                seen = strip(sums, (level + 1, _SEEN))
                total = total / seen if as_bits(seen != 1) else total
            elif step.inner != MAX:
                total = 1 - total
            similarity = where(evidence > 0, total, math.nan)
            lacks = where(evidence > 0, 0, strip(sums, (level + 1, _LACKS)))
            for line in range(_LACKS + 1):
                store(sums, (level + 1, line), nought)
            if level == 0:
                break
        elif a != a:
            continue
        else:
            b = strip(values, (at, step.line))
            gap = magnitude(b - a) * step.rate
            if form == POINT:
                form, gap = step.inner, root(distance) if step.squared else distance
                if step.spherical:
                    store(sums, (0, _SPARE), gap)
                    store(sums, (0, _OTHER), root(opposite))
                    for lane in range(count):
                        sums[0, _SPARE, lane] = math.atan2(sums[0, _SPARE, lane], sums[0, _OTHER, lane])
                    gap = 2 * strip(sums, (0, _SPARE)) * step.rate
            if HEAT <= form <= LOOKUP:
                store(sums, (0, _SPARE), gap * gap if form == HEAT else where(b == b, b + a, a))
                for lane in range(count):
                    x = sums[0, _SPARE, lane]
                    sums[0, _SPARE, lane] = math.exp(-x) if form == HEAT else lookups[np.uint64(wide(x))]
                similarity = strip(sums, (0, _SPARE))
            else:
                similarity = b if form == OUTSIDE else 1 - lesser(gap, 1) if form == LINEAR else 1 / (1 + gap)
            if step.fold == MEAN and not (step.gappy or step.abstains):
                store(sums, (level, _TOTAL), strip(sums, (level, _TOTAL)) + similarity * step.weight)
                store(sums, (level, _SEEN), strip(sums, (level, _SEEN)) + step.weight)
                store(sums, (level, _EVIDENCE), strip_of(1))
                compared += step.share
                continue
            lacks = where(b == LACKING, 1, nought) if form == OUTSIDE else where(b != b, 1, nought)
            similarity = where(lacks > 0, math.nan, similarity)
            compared += where(similarity == similarity, step.share, nought)
            lacking += lacks * step.share

        store(sums, (level, _EVIDENCE), where(similarity == similarity, 1, strip(sums, (level, _EVIDENCE))))
        store(sums, (level, _LACKS), strip(sums, (level, _LACKS)) + lacks)
        similarity = where(lacks > 0, step.fill, similarity)
        total, seen = strip(sums, (level, _TOTAL)), strip(sums, (level, _SEEN))
        part = (1 - similarity if step.fold == MIN else similarity) * step.weight
        if step.fold == NOISY_OR:
            part = where(seen > 0, total, 1) * (1 - part)
        else:
            part = total + part if step.fold == MEAN else greater(part, total)
        store(sums, (level, _TOTAL), where(similarity == similarity, part, total))
        store(sums, (level, _SEEN), where(similarity == similarity, seen + step.weight, seen))

    store(sums, (0, SCORE), rounded(similarity * TO_DECIMALS) / TO_DECIMALS)
    coverage = strip_of(1)
    if as_bits(lacking > 0):
        coverage = rounded(compared / (compared + lacking) * TO_DECIMALS) / TO_DECIMALS
    store(sums, (0, COVERAGE), coverage)
