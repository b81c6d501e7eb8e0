"""Gives a view its tree and its bounds.

A structure is built once the searches so far, this one included, would have paid for it. So small jobs wait for no
compiler, and an index in use soon has all that helps it.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from nearkin.contracts.candidates import CandidateIndex
from nearkin.data.encoded import size_of
from nearkin.runtime.jit import kernels_pay
from nearkin.runtime.workers import thread_count
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.scoring.tables import has_table
from nearkin.search.bounds import Bounds, offers
from nearkin.search.planner import costs
from nearkin.search.tree.plain import Plain
from nearkin.search.tree.traits import TraitLanes
from nearkin.search.view import View
from nearkin.segments.corpus import Corpus

if TYPE_CHECKING:
    from nearkin.search.tree.probe import Prober

LARGE_TABLE = 100_000
"""Its first search builds what later ones will need."""
_TREE_PER_CELL, _INDEX_PER_ROW, _LEAST_BUILDING = 0.03, 1.0, 3_000.0
_PASSING_OVER_A_ROW, _COPYING_A_CELL, _GAIN_OF_A_TABLE = 0.1, 0.015, 20
_MOST_CODES, _MOST_AXES = 4096, 8
_MOST_EFFORT_IN_ADVANCE = 100
"""Microseconds a pair. A slower metric scores only the values that can win, and may well refuse some of the others."""
_FEWEST_ROWS_TO_INDEX, _FEWEST_ROWS_FOR_TRAITS = 1000, 20_000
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
    # The latest changes may be merged again before another query comes, so they get a tree only at their second.
    eager = _is_eager(corpus) if base is None else base.prober and (askers > 1 or "tree" in corpus.spent)
    needed = corpus.has(("tree", same)) or same or query.method != "auto" or eager
    if not needed and not _pays(view, "tree", askers * costs.of_scan(view, view.size), cost):
        return

    from nearkin.search.tree.tree import Tree  # It loads numba.

    def build() -> Tree:
        return Tree(prober.plain, scoring, [corpus.groups(name) for name in same], thread_count(threads))

    view.prober = prober = _prober(corpus, plain, scoring, query.copies)
    prober.tree = corpus.structure(("tree", same), build)


def exact_prober(corpus: Corpus, scoring: Scoring, askers: int) -> "Prober | None":
    """For scoring every row for so many askers: the kernels, if they can do it all and it pays to load them."""
    plain, cells = _plain_fields(corpus, None), len(corpus) * len(scoring.shares)
    if not (cells and scoring.compiles and scoring.shares.keys() <= set(plain)):
        return None
    if not (
        corpus.has("plain")
        or _has_paid(corpus, "plain", askers * costs.of_numpy(cells, len(scoring.shares)), cells * _COPYING_A_CELL)
    ):
        return None
    prober = _prober(corpus, plain, scoring, 1)
    return prober if prober.program.exact else None


def tabling_index(corpus: Corpus, number: int, askers: int) -> CandidateIndex | None:
    """For scoring every row for so many askers: a field's index, if it gives tables and it pays to build it."""
    field = corpus.fields[number]
    saved = askers * len(corpus) * field.effort / (_GAIN_OF_A_TABLE if has_table(field.metric) else 1)
    index = Bounds(corpus, _has_paid(corpus, "indexes", saved, len(corpus) * _INDEX_PER_ROW)).index(number, alone=True)
    return index if offers(index, "table") else None


def give_bounds(view: View, askers: int, passing: float, base: View | None) -> None:
    query, corpus, forced = view.query, view.corpus, view.query.method != "auto"
    if base is not None:
        indexes = base.bounds is not None and base.bounds.indexes and view.size >= _FEWEST_ROWS_TO_INDEX
    else:
        saved, cost = askers * costs.of_scan(view, passing), view.size * _INDEX_PER_ROW
        indexes = forced or bool(query.recall) or _is_eager(corpus) or _pays(view, "indexes", saved, cost)
    if (prober := view.prober) is not None and view.size >= LARGE_TABLE:
        view.read_from(corpus := corpus.structure("in tree order", lambda: _in_tree_order(view.corpus, prober)))
    view.bounds = Bounds(corpus, indexes, eager_pivots=forced)


def give_traits(view: View) -> None:
    """Those of the heaviest costly field that has any. What they lose a row is known only under a linear scoring."""
    assert view.prober is not None and view.bounds is not None
    scoring, program, tree = view.query.scoring, view.prober.program, view.prober.tree
    if not scoring.linear or view.size < _FEWEST_ROWS_FOR_TRAITS:
        return
    for number in sorted(set(program.outside) - set(program.axes), key=lambda number: -scoring.shares[number]):
        if (index := view.bounds.index(number)) is not None:
            build = partial(TraitLanes.over, index, view.rows.fields[number], tree.firsts)
            if lanes := view.bounds.corpus.structure(("traits", index, tree), build):
                view.traits = number, lanes
                return


def _prober(corpus: Corpus, numbers: list[int], scoring: Scoring, copies: int) -> "Prober":
    from nearkin.search.tree.probe import Prober  # It loads numba.

    plain = corpus.structure("plain", lambda: Plain(corpus.fields, numbers))
    return Prober(plain, plain.program(scoring, copies), corpus)


def _pays(view: View, key: Hashable, saved: float, cost: float) -> bool:
    pays = _has_paid(view.corpus, key, saved, cost)
    view.settled &= pays
    return pays


def _has_paid(corpus: Corpus, key: Hashable, saved: float, cost: float) -> bool:
    """Whether to build a structure, without which this search would take `saved` longer."""
    spent = corpus.spent[key] = corpus.spent.get(key, 0.0) + saved
    surplus = spent - _LEAST_BUILDING - cost
    return surplus >= 0 and kernels_pay(min(saved, surplus))


def _is_eager(corpus: Corpus) -> bool:
    return len(corpus) >= LARGE_TABLE and not corpus.patient


def _plain_fields(corpus: Corpus, base: Corpus | None) -> list[int]:
    """The fields that are differences or points, or have so few distinct values that each is scored in advance."""

    def qualifies(number: int, field: EncodedField) -> bool:
        if field.metric.axes and len(field.values):
            return bool(field.values.shape[1] <= _MOST_AXES)
        if field.metric.effort > _MOST_EFFORT_IN_ADVANCE:
            return False
        most = _MOST_CODES if base is not None and number in _plain_fields(base, None) else max(len(corpus) // 16, 16)
        return bool(field.metric.difference) or len(field.values) <= min(most, _MOST_CODES)

    return corpus.structure("plain fields", lambda: [n for n, field in enumerate(corpus.fields) if qualifies(n, field)])


def _in_tree_order(corpus: Corpus, prober: "Prober") -> Corpus:
    """The same rows, with the small values of costly fields stored block by block, as a sweep will read them."""
    fields, order = list(corpus.fields), prober.tree.order
    for number, field in enumerate(fields):
        if number not in prober.plain.layouts and size_of(field.values) <= _SMALL_VALUE * len(field.values):
            fields[number] = field.stored_like(order)
    return replace(corpus, fields=tuple(fields))
