"""Gives a view its tree and its bounds.

A structure is built once the searches so far, this one included, would have paid for it. So small jobs wait for no
compiler, and an index in use soon has all that helps it.
"""

import sys
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from nearkin.data.encoded import size_of
from nearkin.runtime.workers import thread_count
from nearkin.scoring.field import EncodedField
from nearkin.search.bounds import Bounds
from nearkin.search.planner import costs
from nearkin.search.view import View
from nearkin.segments.corpus import Corpus

if TYPE_CHECKING:
    from nearkin.search.tree.tree import Tree

LARGE_TABLE = 100_000
"""Its first search builds what later ones will need."""
_TREE_PER_CELL, _INDEX_PER_ROW, _LEAST_BUILDING, _LOADING_KERNELS = 0.03, 1.0, 3_000.0, 300_000.0
_PASSING_OVER_A_ROW = 0.1
_MOST_CODES, _MOST_AXES = 4096, 8
_FEWEST_ROWS_TO_INDEX = 1000
_SMALL_VALUE = 256
"""Bytes. Reading a larger value costs the same wherever it is."""


def give_a_tree(view: View, askers: int, passing: float, base: View | None, threads: int | None) -> None:
    query, corpus, scoring = view.query, view.corpus, view.query.scoring
    plain = _plain_fields(corpus, None if base is None else base.corpus)
    if scoring.shares.keys().isdisjoint(plain) or not (scoring.compiles or scoring.bounded):
        return
    cost, same = view.size * len(plain) * _TREE_PER_CELL, query.same
    # Among rows that mostly fail `same`, a tree has to look that much further, unless it keeps each group together.
    if same and not corpus.has(("tree", same)):
        wasted = askers * (query.k or 1) * view.size / max(passing, 1) * _PASSING_OVER_A_ROW
        same = same if _pays(view, same, wasted, cost) else ()
    needed = (
        corpus.has(("tree", same)) or same or query.method != "auto" or (base.prober if base else _is_eager(corpus))
    )
    if not needed and not _pays(view, "tree", askers * costs.of_scan(view, view.size), cost):
        return

    from nearkin.search.tree import probe, tree  # These load numba.

    def build() -> "Tree":
        return tree.Tree(corpus.fields, plain, scoring, [corpus.groups(name) for name in same], thread_count(threads))

    built = corpus.structure(("tree", same), build)
    view.prober = probe.Prober(built, built.program(scoring, query.copies), corpus)


def is_plain(view: View) -> bool:
    scoring = view.query.scoring
    return scoring.compiles and scoring.shares.keys() <= set(_plain_fields(view.corpus, None))


def give_bounds(view: View, askers: int, passing: float, base: View | None) -> None:
    query, corpus, forced = view.query, view.corpus, view.query.method != "auto"
    if base is not None:
        indexes = base.bounds is not None and base.bounds.indexes and view.size >= _FEWEST_ROWS_TO_INDEX
    else:
        saved, cost = askers * costs.of_scan(view, passing), view.size * _INDEX_PER_ROW
        indexes = forced or bool(query.recall) or _is_eager(corpus) or _pays(view, "indexes", saved, cost)
    if (prober := view.prober) is not None and view.size >= LARGE_TABLE:
        view.read_from(corpus := corpus.structure("in tree order", lambda: _in_tree_order(view.corpus, prober.tree)))
    view.bounds = Bounds(corpus, indexes, eager_pivots=forced)


def _pays(view: View, key: Hashable, saved: float, cost: float) -> bool:
    """Whether to build a structure, without which this search would take `saved` longer."""
    spent = view.corpus.spent[key] = view.corpus.spent.get(key, 0.0) + saved
    loading = 0.0 if "nearkin.search.tree.kernels" in sys.modules else _LOADING_KERNELS
    pays = spent >= loading + _LEAST_BUILDING + cost
    view.settled &= pays
    return pays


def _is_eager(corpus: Corpus) -> bool:
    return len(corpus) >= LARGE_TABLE and not corpus.patient


def _plain_fields(corpus: Corpus, base: Corpus | None) -> list[int]:
    """The fields that are differences or points, or have so few distinct values that each is scored in advance."""

    def qualifies(number: int, field: EncodedField) -> bool:
        if field.metric.axes and len(field.values):
            return bool(field.values.shape[1] <= _MOST_AXES)
        most = _MOST_CODES if base is not None and number in _plain_fields(base, None) else max(len(corpus) // 16, 16)
        return bool(field.metric.difference) or len(field.values) <= min(most, _MOST_CODES)

    return corpus.structure("plain", lambda: [n for n, field in enumerate(corpus.fields) if qualifies(n, field)])


def _in_tree_order(corpus: Corpus, tree: "Tree") -> Corpus:
    """The same rows, with the small values of costly fields stored block by block, as a sweep will read them."""
    fields, order = list(corpus.fields), tree.order
    for number, field in enumerate(fields):
        if number not in tree.layouts and size_of(field.values) <= _SMALL_VALUE * len(field.values):
            fields[number] = field.stored_like(order)
    return replace(corpus, fields=tuple(fields))
