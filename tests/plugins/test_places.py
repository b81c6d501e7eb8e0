import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

import nearkin as nk
from nearkin.kit import to_column
from nearkin.metrics import Haversine

PLACES = np.random.default_rng(0).uniform([-90, -180], [90, 180], (400, 2))
KILOMETRES = 6371 * haversine_distances(np.radians(PLACES))


def test_distances_equal_scikit_learns():
    index = nk.Stack({"place": nk.Field(Haversine(scale=500), columns=["lat", "lon"])})
    matrix = index.fit({"lat": PLACES[:, 0], "lon": PLACES[:, 1]}).matrix()
    np.testing.assert_allclose(matrix, 1 / (1 + KILOMETRES / 500))


@pytest.mark.parametrize(("a", "b"), [((10, 180), (10, -180)), ((90, 0), (90, 77)), ("(5.5, 350)", [5.5, -10])])
def test_two_names_for_one_place_are_no_distance_apart(a, b):
    assert Haversine().measure(a, b) == 0


@pytest.mark.parametrize("curve", ["inverse", "heat"])
def test_its_index_and_its_axes_lose_no_neighbour(curve):
    metric = Haversine(scale=3000, curve=curve)
    vectors = metric.encode(PLACES)
    index, scores = metric.candidate_index(vectors), metric.similarity_at(KILOMETRES)
    nearest = {(row, other) for row in range(len(PLACES)) for other in np.argsort(KILOMETRES[row])[:5]}
    assert set(zip(*index.nearest(vectors, 5, None), strict=True)) == nearest
    assert set(zip(*index.above(vectors, 0.3), strict=True)) == set(zip(*np.nonzero(scores >= 0.3), strict=True))
    assert (metric.axes.similarities(0, np.linalg.norm(vectors - vectors[0], axis=1)) >= scores[0] - 1e-12).all()


def test_the_centre_of_places_across_the_date_line_is_between_them():
    assert Haversine().centroid(to_column([[0, 178], [0, -176]])) == pytest.approx([0, -179])


@pytest.mark.parametrize(("cell", "words"), [([91, 0], "not on the globe"), ("Leeds", "two numbers"), ([1], "two")])
def test_a_bad_place_is_named(cell, words):
    with pytest.raises(nk.NearkinError, match=f"row 1: .*{words}"):
        Haversine().fit([[0, 0], cell])
