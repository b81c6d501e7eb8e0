"""Chooses a view's sources and their order, from estimated costs in microseconds.

It never has to be right about how well a source will prune. A source that turns out too costly gives up after a
fraction of what the next one would take, and the last can always finish. A structure is built once the searches so
far, this one included, would have paid for it, so small jobs wait for no compiler.
"""

import math
import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nearkin.data.encoded import size_of
from nearkin.errors import NearkinError
from nearkin.runtime.workers import thread_count
from nearkin.search.bounds import Bounds, offers
from nearkin.search.collector import MOST_HITS
from nearkin.search.refiner import CHEAP
from nearkin.search.sources.field import FieldAbove, FieldNearest
from nearkin.search.sources.rows import EveryRow, Scan
from nearkin.search.sources.tree import TreeBest, TreeLeaders, TreeSweep
from nearkin.search.view import Source, View
from nearkin.segments.corpus import Corpus

if TYPE_CHECKING:
    from nearkin.search.tree.tree import Tree

_SCAN_PER_FIELD, _SCAN_PER_CELL = 15.0, 0.005
_REFINING = 600.0
"""The least that a search through the refiner takes. A scan that costs less cannot be beaten."""
_BUILDING_PER_CELL, _LEAST_BUILDING = 0.03, 3_000.0
_LOADING_KERNELS = 300_000.0
LARGE_TABLE = 100_000
"""Its first search builds what later ones will need."""
_MOST_CODES, _MOST_AXES = 4096, 8
_ROWS_PER_SWEPT = 24
"""Refining one candidate from the tree takes as long as a field's index takes over this many values."""
_ROWS_FOR_SEVERAL_INDEXES = 30_000
_SMALL_VALUE = 256
"""Bytes. Reading a larger value costs the same wherever it is."""
_MOST_DEPTH = 4096


def plan(view: View, askers: int, base: View | None, threads: int | None) -> None:
    """Fill in a view, for a search of so many askers. A later segment follows its index's `base`."""
    query, method = view.query, view.query.method
    if method == "scan" or not len(view.corpus):
        view.sources = [Scan()]
        return
    passing = _expected_rows(view)
    if method in ("auto", "blocks"):
        _give_a_tree(view, askers, passing, base, threads)
    if view.prober is not None and view.prober.program.exact:
        view.method, view.most_askers = "blocks", 8192
        view.sources = _on_plain_fields(view, askers, passing)
    else:
        _plan_refining(view, askers, passing, base)
    if method not in ("auto", view.method) and base is None:
        raise NearkinError(f"The method {method!r} does not suit this stack and search. Leave `method` out.")
    if askers > 1:
        most = min(view.most_askers, MOST_HITS // min(query.k or 1, len(view.corpus)))
        view.most_askers = max(1, min(most, view.prober.most_askers) if view.prober else most)


def _on_plain_fields(view: View, askers: int, passing: float) -> list[Source]:
    query, size = view.query, len(view.corpus)
    if query.method == "auto" and _few_pass(view, passing):
        return [EveryRow()]
    if query.k is None or not (query.examples or (view.scope.pending and askers * query.k * 256 < size)):
        return [TreeBest()]
    # The refiner may turn some away, so the tree names more than k.
    first = 4 * query.k + 16 + query.copies
    return [TreeLeaders(first), TreeLeaders(16 * first, again=True), TreeSweep() if query.examples else TreeBest()]


def _plan_refining(view: View, askers: int, passing: float, base: View | None) -> None:
    query, corpus, method = view.query, view.corpus, view.query.method
    scan = _scan_cost(view, passing)
    costliest = max(view.rows.fields[number].effort for number in query.scoring.shares)
    follows = base is not None and base.bounds is not None and base.bounds.indexes
    indexes = (
        method != "auto"
        or bool(query.recall)
        or _pays(view, "indexes", askers * scan, 30 * len(corpus), follows or _is_eager(corpus))
    )
    if view.prober is not None and len(corpus) >= LARGE_TABLE:
        tree = view.prober.tree
        view.read_from(corpus := corpus.structure("in tree order", lambda: _in_order(view.corpus, tree)))
    view.bounds = Bounds(corpus, indexes and (base is None or len(corpus) > 1000), eager_pivots=method != "auto")
    view.most_askers = 512

    few = _few_pass(view, passing) and method == "auto"
    last: Source = EveryRow() if few or view.prober is None else TreeSweep()
    by_field = _on_indexes(view, passing, last) if method in ("auto", "shortlist") and not few else []
    if view.prober is not None and not few:
        view.method, view.sources = "blocks", [*_on_the_tree(view, by_field), last]
    elif method == "auto" and not query.recall and view.prober is None and askers * scan < _REFINING:
        view.sources = [Scan()]
    elif by_field or (method == "shortlist" and any(map(view.bounds.index, query.scoring.shares))):
        view.method, view.sources = "shortlist", [*by_field, last]
    elif method == "auto" and costliest <= CHEAP and view.prober is None and scan > _REFINING:
        view.sources, view.most_askers = [Scan()], 16
    else:
        view.method, view.sources = "cascade", [last]
        view.most_askers = max(1, min(512, int(100_000 / scan)))


def _on_the_tree(view: View, by_field: Sequence[Source]) -> list[Source]:
    """Leaders set a bar, and a sweep at that bar is often all that it takes. The fields' indexes come in between."""
    assert view.prober is not None
    query, program, size = view.query, view.prober.program, len(view.corpus)
    sources: list[Source] = []
    if query.k is not None:
        tight = program.axes.keys() >= set(program.outside)
        sources.append(TreeLeaders(query.k + 2 + query.k // 2 if tight else max(128, 4 * query.k)))
        if not by_field:
            sources += [TreeSweep(max(4096, size // _ROWS_PER_SWEPT)), TreeLeaders(max(2048, 16 * query.k), again=True)]
        view.most_askers = 4096 if tight else view.most_askers
    for source in by_field:
        sources += [TreeSweep(256 + size // (_ROWS_PER_SWEPT if query.k else 1000)), source]
    return sources


def _on_indexes(view: View, passing: float, last: Source) -> list[Source]:
    """What the fields' own indexes can do, the heaviest field first."""
    assert view.bounds is not None
    query, scoring, bounds, fields = view.query, view.query.scoring, view.bounds, view.rows.fields
    if not scoring.bounded:
        return []
    alone, plain = len(scoring.shares) == 1, view.prober.tree.layouts if view.prober else {}
    numbers = [n for n in scoring.shares if n % len(view.corpus.fields) not in plain and fields[n].effort > 0]
    sources: list[Source] = []
    for number in sorted(numbers, key=lambda number: (-scoring.shares[number], -fields[number].effort)):
        rules_out = scoring.floors(number, query.threshold) > 0
        worthwhile = alone or query.method == "shortlist" or passing >= _ROWS_FOR_SEVERAL_INDEXES
        worthwhile = worthwhile or (view.prober is not None and offers(bounds.index(number), "sweep"))
        if not (rules_out or (query.k and worthwhile)):
            continue
        recalls = (query.recall, None) if alone or rules_out else (None,)
        for index in filter(None, dict.fromkeys(bounds.index(number, recall) for recall in recalls)):
            if query.k and (alone or not rules_out) and not (view.prober and offers(index, "sweep")):
                sources += [FieldNearest(view, number, index, last, *depth) for depth in _depths(view, passing, alone)]
            if rules_out or (not alone and offers(index, "sweep")):
                sources.append(FieldAbove(view, number, index, last))
    return sources


def _depths(view: View, passing: float, alone: bool) -> list[tuple[int, int | None]]:
    """How many values to ask an index for in turn, and how many rows of each."""
    query, k = view.query, (view.query.k or 0) + 1
    if alone and not (query.relative or query.examples or query.limit_per or view.scope.filters or view.segment.dead):
        return [(k, k)] if k < len(view.corpus) else []
    thinning = len(view.corpus) / max(passing, 1) if query.relative else 1
    depths = [k * thinning * 2, k * thinning * 32] if alone else [max(4 * k, 64)]
    return [(int(depth), None) for depth in depths if depth <= max(2 * k, _MOST_DEPTH)]


def _give_a_tree(view: View, askers: int, passing: float, base: View | None, threads: int | None) -> None:
    query, corpus, scoring = view.query, view.corpus, view.query.scoring
    plain = corpus.structure("plain", lambda: _plain_fields(corpus, base and base.corpus))
    if not any(number in scoring.shares for number in plain) or not (scoring.compiles or scoring.bounded):
        return
    cells, same = len(corpus) * len(plain), query.same
    # Among rows that mostly fail `same`, the tree has to look that much further, unless it keeps each group together.
    if same and not corpus.has(("tree", same)):
        wasted = askers * (query.k or 1) * len(corpus) / max(passing, 1) * 0.1
        same = same if _pays(view, same, wasted, cells, False) else ()
    if not corpus.has(("tree", same)) and not same and query.method == "auto":
        follows = base is not None and base.prober is not None
        if not _pays(view, "tree", askers * _scan_cost(view, len(corpus)), cells, follows or _is_eager(corpus)):
            return

    from nearkin.search.tree.probe import Prober  # These load numba.
    from nearkin.search.tree.tree import Tree

    def build() -> Tree:
        return Tree(corpus.fields, plain, scoring, [corpus.groups(name) for name in same], thread_count(threads))

    tree = corpus.structure(("tree", same), build)
    view.prober = Prober(tree, tree.program(scoring, query.copies), corpus)


def _in_order(corpus: Corpus, tree: "Tree") -> Corpus:
    """The same rows, with the small values of costly fields stored block by block, as a sweep will read them."""
    fields, order = list(corpus.fields), tree.order
    for number, field in enumerate(fields):
        if number not in tree.layouts and size_of(field.values) <= _SMALL_VALUE * len(field.values):
            fields[number] = field.stored_like(order)
    return replace(corpus, fields=tuple(fields))


def _plain_fields(corpus: Corpus, base: Corpus | None) -> list[int]:
    """The fields that are differences or points, or have so few distinct values that each is scored in advance."""
    most = min(_MOST_CODES, max(len(corpus) // 16, 16))
    like_base = base.structure("plain", lambda: _plain_fields(base, None)) if base else []
    return [
        number
        for number, field in enumerate(corpus.fields)
        if field.metric.difference
        or (field.values.shape[1] <= _MOST_AXES if field.metric.axes and len(field.values) else False)
        or (not field.metric.axes and len(field.values) <= (_MOST_CODES if number in like_base else most))
    ]


def _pays(view: View, key: Hashable, saved: float, cells: int, at_once: bool) -> bool:
    """Whether to build a structure over so many cells, without which this search would take `saved` longer."""
    spent = view.corpus.spent[key] = view.corpus.spent.get(key, 0.0) + saved
    loading = 0.0 if "nearkin.search.tree.kernels" in sys.modules else _LOADING_KERNELS
    pays = at_once or spent >= loading + _LEAST_BUILDING + cells * _BUILDING_PER_CELL
    view.settled &= pays
    return pays


def _is_eager(corpus: Corpus) -> bool:
    return len(corpus) >= LARGE_TABLE and not corpus.patient


def _scan_cost(view: View, rows: float) -> float:
    fields = [view.rows.fields[number] for number in view.query.scoring.shares]
    return sum(_SCAN_PER_FIELD + rows * (_SCAN_PER_CELL + field.effort) for field in fields)


def _expected_rows(view: View) -> float:
    """How many rows an asker may match, as far as the narrowest of its filters tells."""
    scope, corpus = view.scope, view.corpus
    if not (scope.filters or view.query.same):
        return len(corpus)
    counts = [condition.mean_count() for condition in scope.conditions]
    counts += [corpus.groups(name).mean_size for name in view.query.same]
    return min([scope.count(), *counts])


def _few_pass(view: View, passing: float) -> bool:
    """Whether scoring the rows that pass is quicker than finding k of them among all the others."""
    grouped = view.prober is not None and view.query.same and view.corpus.has(("tree", view.query.same))
    size = len(view.corpus)
    return not grouped and passing < size / 16 and passing < math.sqrt((view.query.k or 10) * size / 4)
