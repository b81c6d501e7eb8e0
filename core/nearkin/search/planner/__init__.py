"""Decides how a view is searched: which structures it gets (`building`), and which sources in what order (`sources`).

Both go by estimates (`costs`), which never have to be right about how well a source will prune. A source that turns
out too costly gives up after a fraction of what the next one would take, and the last can always finish.
"""

from nearkin.errors import NearkinError
from nearkin.search.collector import MOST_HITS
from nearkin.search.planner import building, costs, sources
from nearkin.search.sources.rows import Scan
from nearkin.search.view import View


def plan(view: View, askers: int, base: View | None, threads: int | None) -> None:
    """Fill in a view, for a search of so many askers. A later segment follows its index's `base`."""
    query, method = view.query, view.query.method
    if method == "scan" or not view.size:
        view.sources = [Scan()]
        return
    passing = costs.expected_rows(view)
    if method in ("auto", "blocks"):
        building.give_a_tree(view, askers, passing, base, threads)
    if view.prober is not None and view.prober.program.exact:
        sources.for_plain_fields(view, askers, passing)
    else:
        building.give_bounds(view, askers, passing, base)
        sources.for_the_refiner(view, askers, passing)
        if view.method == "blocks":
            building.give_traits(view)
    if method not in ("auto", view.method) and base is None:
        raise NearkinError(f"The method {method!r} does not suit this stack and search. Leave `method` out.")
    if askers > 1:
        most = min(view.most_askers, MOST_HITS // min(query.k or 1, view.size))
        view.most_askers = max(1, min(most, view.prober.most_askers) if view.prober else most)
