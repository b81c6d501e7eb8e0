"""Run these with the package installed: they reach it through its entry point."""

import numpy as np
import pytest
from scipy.spatial.distance import directed_hausdorff

import nearkin as nk
from nearkin.testing import check_metric

RNG = np.random.default_rng(0)
ROUTES = [(RNG.uniform(0, 50, 2) + RNG.normal(size=(RNG.integers(1, 12), 2)).cumsum(0)).tolist() for _ in range(2000)]


@pytest.mark.parametrize("p", [1, 2])
def test_it_keeps_its_claims(p):
    check_metric(nk.metric("hausdorff", p=p), [[[0, 0]], [[0, 0], [0, 0]], [], *ROUTES[:20]])


def test_a_search_agrees_with_scipy_and_scores_few_rows():
    index = nk.Stack.from_dict({"fields": {"route": {"metric": "hausdorff", "scale": 10}}}).fit({"route": ROUTES})
    first = ROUTES[0]
    distances = np.array([max(directed_hausdorff(first, b)[0], directed_hausdorff(b, first)[0]) for b in ROUTES])
    nearest = np.argsort(distances)[1:6]

    matches = index.top_k(0, k=5, method="cascade")
    assert matches.ids.tolist() == nearest.tolist()
    assert matches.scores == pytest.approx(1 / (1 + distances[nearest] / 10))
    assert index.plan(0, k=5, method="cascade").stages[-1].rows < 400


def test_a_cell_that_holds_no_points_is_refused_by_row():
    with pytest.raises(nk.NearkinError, match=r"row 1.*not a list of \[x, y\] points"):
        nk.Stack({"route": "hausdorff"}).fit({"route": [[[0, 0]], [1, 2, 3]]})
