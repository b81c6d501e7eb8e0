"""`nearkin compile` leaves no kernel of a common search for later."""

from nearkin.search.tree import scoring, searching
from nearkin.tasks import kernels as tasks
from nearkin_plugins.common import dijkstra
from nearkin_plugins.common import sieve_kernels as sieves
from nearkin_plugins.common import sparse_kernels as sets
from nearkin_plugins.common.transport_kernels import least_works
from nearkin_plugins.distributions import line_kernels as line
from nearkin_plugins.graphs import feature_kernels, walks
from nearkin_plugins.manifolds import kernels as manifolds
from nearkin_plugins.series import window_kernels as windows
from nearkin_plugins.series.path_kernels import common_path, warping_path
from nearkin_plugins.strings import kernels as strings
from nearkin_plugins.strings import short_kernels as short
from nearkin_plugins.strings.records.kernels import discount
from nearkin_plugins.vectors import table_kernels as tables


def test_every_rehearsal_runs(nearkin):
    said = nearkin("compile").err
    assert all(f"Compiling {name}." in said for name in ("levenshtein", "jaccard", "cosine", "dtw", "mcs"))
    assert all(kernel.signatures for kernel in (searching.search, scoring.score_pairs, sets.search, strings.bound_some))
    assert all(kernel.signatures for kernel in (tasks.span, tasks.chain, tasks.spread))
    assert all(
        kernel.signatures for kernel in (sieves.capped_gaps, manifolds.share, tables.squash, tables.add_closeness)
    )
    assert all(kernel.signatures for kernel in (short.fill, discount, windows.fill, line.search, least_works))
    assert all(kernel.signatures for kernel in (common_path, warping_path))
    deferred = feature_kernels.subtrees, feature_kernels.pieces, walks.walk_sums, dijkstra.settle
    assert all(kernel.compiled.signatures for kernel in deferred)
