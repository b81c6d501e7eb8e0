"""Run these with the package installed: they reach it through its entry point."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.testing import check_metric

PLACES = np.random.default_rng(0).uniform([-90, -180], [90, 180], (5000, 2))


def test_it_keeps_its_claims():
    check_metric(nk.metric("haversine"), [(90, 0), (-90, 5), (0, 179), (0, -179), (0, 179), *PLACES[:20].tolist()])


def test_a_search_finds_the_smallest_angles_and_scores_few_rows():
    spec = {"fields": {"place": {"metric": "haversine", "columns": ["lat", "lon"], "scale": 100}}}
    index = nk.Stack.from_dict(spec).fit({"lat": PLACES[:, 0], "lon": PLACES[:, 1]})
    lat, lon = np.radians(PLACES).T
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    kilometres = 6371 * np.arccos(np.clip(points @ points[0], -1, 1))
    nearest = np.argsort(kilometres)[1:6]

    matches = index.top_k(0, k=5, method="cascade")
    assert matches.ids.tolist() == nearest.tolist()
    assert matches.scores == pytest.approx(1 / (1 + kilometres[nearest] / 100))
    assert sum(stage.rows for stage in index.plan(0, k=5, method="cascade").stages if stage.step != "bound") < 1000


def test_a_place_off_the_globe_is_refused_by_row():
    with pytest.raises(nk.NearkinError, match=r"row 1.*latitude first"):
        nk.Stack({"place": "haversine"}).fit({"place": [(0, 0), (120, 40)]})
