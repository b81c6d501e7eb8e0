"""Rough costs, in microseconds."""

import math

import numpy as np

from nearkin.search.view import View

REFINING = 500.0
"""The least that a search through the refiner takes. A scan that costs less cannot be beaten."""
_WORTH_THREADS, _GAIN_OF_PRUNING, _SLOWEST_IN_A_TREE = 3000.0, 10, 300.0
_SCAN_PER_FIELD, _SCAN_PER_CELL = 25.0, 0.012


def of_scoring(view: View, rows: float) -> float:
    """Scoring every field of so many rows."""
    return rows * sum(_SCAN_PER_CELL + view.rows.fields[number].effort for number in view.query.scoring.shares)


def of_scan(view: View, rows: float) -> float:
    return _SCAN_PER_FIELD * len(view.query.scoring.shares) + of_scoring(view, rows)


def of_numpy(cells: int, fields: int) -> float:
    """A scan of plain fields."""
    return _SCAN_PER_FIELD * fields + _SCAN_PER_CELL * cells


def threads_pay(view: View, askers: int) -> bool:
    """In a search of a few milliseconds, handing the GIL back and forth takes longer than more threads save."""
    each = min(of_scoring(view, view.size), _SLOWEST_IN_A_TREE if view.prober and not view.costly else math.inf)
    return askers * each > _WORTH_THREADS * (1 if view.method == "scan" else _GAIN_OF_PRUNING)


def expected_rows(view: View) -> float:
    """How many rows an asker may match, as far as the narrowest of its filters tells."""
    scope, same = view.scope, view.query.same
    if not (scope.filters or same):
        return view.size
    in_mask = len(view.segment) if scope.mask is view.segment.alive else np.count_nonzero(scope.mask)  # type: ignore[arg-type]
    counts = [condition.mean_count() for condition in scope.conditions]
    return float(min([in_mask, *counts, *(view.corpus.groups(name).mean_size for name in same)]))


def few_pass(view: View, passing: float) -> bool:
    """Whether scoring the rows that pass is quicker than finding k of them among all the others."""
    if passing >= view.size / 16 or (view.query.same and view.corpus.has(("tree", view.query.same))):
        return False
    return passing < math.sqrt((view.query.k or 10) * view.size / 4)
