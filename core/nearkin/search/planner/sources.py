"""Chooses a view's sources, their order, and how many askers go through them at once."""

from collections.abc import Iterator, Sequence

from nearkin.search.bounds import offers
from nearkin.search.planner import costs
from nearkin.search.refiner import CHEAP
from nearkin.search.sources.field import FieldAbove, FieldBest, FieldNearest
from nearkin.search.sources.rows import EveryRow, Scan
from nearkin.search.sources.tree import TreeBest, TreeLeaders, TreeSweep
from nearkin.search.view import Source, View

_ASKERS_FOR_KERNELS, _ASKERS_FOR_ONE_FIELD, _ASKERS_FOR_THE_REFINER = 8192, 1024, 512
_MICROSECONDS_PER_BATCH = 100_000
_FEW_ROWS, _BATCH = 600, 8
_LEADERS, _SMALL_SWEEP, _SMALL_TREE = 128, 4096, 200_000
_MOST_EXAMPLES_FOR_INDEXES = 8
_ROWS_FOR_SEVERAL_INDEXES = 30_000
"""With fewer, asking each field's index costs more than bounding every row."""
_QUICK_FIELD = 1.0
"""Microseconds a pair. A slower field's index costs more than letting the other fields narrow the race for it."""
_DOMINANT_SHARE = 0.7
"""With more of the weight, a field's own nearest are better leaders than the tree's."""
_SHORT_REACH = 0.25
"""An index that looks at fewer of its values names better leaders than a tree with under half of the weight."""
_HEAVY_SHARE = 0.3
"""With less, a field's floors rule out little."""
_SHARP_FLOOR = 0.5
"""From here up, an index answers a join at once."""
_MOST_DEPTH = 4096

FieldSource = FieldAbove | FieldNearest


def for_plain_fields(view: View, askers: int, passing: float) -> None:
    """Where the kernels can score every field."""
    query = view.query
    view.method, view.most_askers = "blocks", _ASKERS_FOR_KERNELS
    if query.method == "auto" and costs.few_pass(view, passing) and not _tree_beats_listing(view, askers):
        view.sources = [EveryRow()]
    elif query.k and (query.examples or (view.scope.pending and askers * query.k * 256 < view.size)):
        first = 4 * query.k + 16 + query.copies  # The refiner may turn some away.
        view.sources = [
            TreeLeaders(first),
            TreeLeaders(16 * first, again=True),
            TreeSweep() if query.examples else TreeBest(),
        ]
    else:
        view.sources = [TreeBest()]


def for_the_refiner(view: View, askers: int, passing: float) -> None:
    assert view.bounds is not None
    query, method, scan = view.query, view.query.method, costs.of_scan(view, passing)
    free = method == "auto" and not query.recall
    if method in ("auto", "shortlist") and (sources := _for_one_field(view)):
        view.method, view.most_askers, view.prober, view.sources = "shortlist", _ASKERS_FOR_ONE_FIELD, None, sources
        return
    small = (
        passing <= (_FEW_ROWS if askers < _BATCH else _FEW_ROWS / 6)
        and costs.of_scoring(view, passing) < costs.REFINING
    )
    few = free and (small or costs.few_pass(view, passing))
    listed = few and not _tree_beats_listing(view, askers)
    on_the_tree = view.prober is not None and not listed and (not free or _tree_helps(view))
    last: Source = TreeSweep() if on_the_tree else EveryRow()
    by_field = list(_from_indexes(view, passing, last)) if method in ("auto", "shortlist") and not few else []
    by_field.sort(key=lambda source: (-query.scoring.shares[source.number], _effort_of(view, source)))

    rounds = (1 + len(view.costly)) / 2 if on_the_tree or by_field else 1
    cheap = all(view.rows.fields[number].effort <= CHEAP for number in query.scoring.shares)
    nothing_to_spare = cheap and not (view.prober or by_field) and scan > costs.REFINING
    all_scored = not (on_the_tree or by_field) and all(view.rows.fields[n].metric.abstains for n in view.costly)
    if free and (askers * scan < rounds * costs.REFINING or nothing_to_spare or all_scored):
        view.prober, view.sources = None, [Scan()]
    elif on_the_tree:
        view.method, view.most_askers = "blocks", _ASKERS_FOR_THE_REFINER
        view.sources = [*_from_the_tree(view, askers, by_field), last]
    elif by_field or (method == "shortlist" and any(map(view.bounds.index, query.scoring.shares))):
        view.method, view.most_askers, view.sources = "shortlist", _ASKERS_FOR_THE_REFINER, [*by_field, last]
    else:
        view.method, view.sources = "cascade", [last]
        view.most_askers = max(1, min(_ASKERS_FOR_THE_REFINER, int(_MICROSECONDS_PER_BATCH / scan)))


def _for_one_field(view: View) -> list[Source]:
    """Where one field is all that counts and no filter applies, its index gives the answer."""
    assert view.bounds is not None
    query, last = view.query, EveryRow()
    filtered = query.relative or query.examples or query.limit_per or view.scope.filters or view.segment.dead
    if filtered or not query.scoring.is_one_field or not (query.k + 1 < view.size if query.k else query.threshold):
        return []
    number, kind = next(iter(query.scoring.shares)), FieldBest if query.k else FieldAbove
    exact = view.bounds.index(number, alone=True) or (
        view.bounds.table_index(number) if query.method == "auto" else None
    )
    indexes = dict.fromkeys([view.bounds.index(number, query.recall, alone=True), exact])
    sources: list[Source] = [kind(view, number, index, last) for index in indexes if index is not None]
    return sources and [*sources, last]


def _tree_beats_listing(view: View, askers: int) -> bool:
    """The kernels go through a small tree in less time than it takes to list each asker's rows."""
    if view.prober is None or askers < _BATCH:
        return False
    return view.size <= (_SMALL_TREE if view.prober.program.exact else _SMALL_SWEEP)


def _tree_helps(view: View) -> bool:
    """Where the combiners are not compiled, the tree knows only floors, and light fields get none."""
    assert view.prober is not None
    scoring, outside = view.query.scoring, view.prober.program.outside
    return scoring.compiles or sum(scoring.shares[n] for n in outside if n not in view.prober.program.axes) <= 0.5


def _from_the_tree(view: View, askers: int, by_field: Sequence[FieldSource]) -> Iterator[Source]:
    """Leaders set a bar, and a sweep at that bar is often all that it takes. Where not, the fields' indexes help."""
    assert view.prober is not None
    query, program = view.query, view.prober.program
    first = by_field[0] if by_field and isinstance(by_field[0], FieldNearest) else None
    costly_share = sum(query.scoring.shares[number] for number in program.outside)
    if first and (_dominates(view, first.number) or (costly_share > 0.5 and first.index.reach < _SHORT_REACH)):
        yield first
        by_field = by_field[1:]
    elif query.k:
        tight = program.axes.keys() >= set(program.outside)
        yield TreeLeaders(query.k + 2 + query.k // 2 if tight else max(_LEADERS, 4 * query.k))
        if not by_field:
            yield TreeSweep(max(_SMALL_SWEEP, view.size // (8 if query.scoring.linear else 24)))
            yield TreeLeaders(16 * max(_LEADERS, query.k), again=True)
    for source in by_field:
        yield from (TreeSweep(256 + view.size // _values_per_candidate(view, askers, source)), source)


def _values_per_candidate(view: View, askers: int, source: FieldSource) -> int:
    """Refining one candidate from the tree takes as long as this source takes over so many values."""
    if not view.query.k and view.query.scoring.floors(source.number, view.query.threshold) >= _SHARP_FLOOR:
        return 1000
    if askers < _BATCH or not offers(source.index, "sweep"):
        return 6
    return 200 if view.query.scoring.shares[source.number] >= _HEAVY_SHARE else 10


def _from_indexes(view: View, passing: float, last: Source) -> Iterator[FieldSource]:
    """What the fields' own indexes can do."""
    assert view.bounds is not None
    query, scoring, bounds, fields = view.query, view.query.scoring, view.bounds, view.rows.fields
    alone, plain = len(scoring.shares) == 1, view.prober.plain.layouts if view.prober else {}
    if not scoring.bounded or query.copies > _MOST_EXAMPLES_FOR_INDEXES:
        return
    for number in [number for number in scoring.shares if number % len(view.corpus.fields) not in plain]:
        rules_out = query.threshold > 0 and scoring.floors(number, query.threshold) > 0
        dominant = _dominates(view, number)
        if not (rules_out or query.k):
            continue
        quick = passing >= _ROWS_FOR_SEVERAL_INDEXES and fields[number].effort <= _QUICK_FIELD
        worth_asking = dominant or quick or query.method == "shortlist"
        if not (rules_out or worth_asking or view.prober):
            continue
        recalls = (query.recall, None) if alone or rules_out else (None,)
        for index in filter(None, dict.fromkeys(bounds.index(number, recall) for recall in recalls)):
            # One sweep does it all, at the floors that the tree's leaders have set.
            sweeps = offers(index, "sweep") and not alone and (view.prober is not None or worth_asking)
            if query.k and (alone or not rules_out) and worth_asking and (dominant or not (sweeps and view.prober)):
                yield from (FieldNearest(view, number, index, last, depth) for depth in _depths(view, passing, alone))
            if rules_out or sweeps:
                yield FieldAbove(view, number, index, last)


def _effort_of(view: View, source: FieldSource) -> float:
    return view.rows.fields[source.number].effort * source.index.reach


def _dominates(view: View, number: int) -> bool:
    return view.query.scoring.shares[number] > _DOMINANT_SHARE


def _depths(view: View, passing: float, alone: bool) -> list[int]:
    """How many values to ask an index for in turn."""
    query, k = view.query, (view.query.k or 0) + 1
    thinning = view.size / max(passing, 1) if query.relative else 1
    depths = [k * thinning * 2, k * thinning * 32] if alone else [max(4 * k, 64)]
    return [int(depth) for depth in depths if depth <= max(2 * k, _MOST_DEPTH)]
