import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from scipy.spatial.distance import pdist
from sklearn.decomposition import KernelPCA
from sklearn.manifold import Isomap

import nearkin as nk
from nearkin import plots, tasks

matplotlib.use("agg")

# As mathtext this does not parse, as a legend's label it is hidden, and as HTML it is a tag.
ODD = r"_$\nope{$<b>"


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


@pytest.fixture
def odd():
    ids = [f"{ODD}{row}" for row in range(4)]
    table = {"id": ids, ODD: [ODD, ODD, "b", "c"], "x": [0, 1, 5, 9], "items": [[1], [1, ODD], [2], [3]]}
    return nk.Stack({ODD: "nominal", "x": "numeric", "items": "jaccard"}).fit(table, id="id")


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_embeddings_equal_scikit_learns(blobs, plane):
    index = plane.fit(blobs(spread=3))
    distances = 1 - index.matrix()
    scaled = KernelPCA(2, kernel="precomputed", eigen_solver="arpack", random_state=0).fit_transform(
        -(distances**2) / 2
    )
    np.testing.assert_allclose(pdist(tasks.embed(index)), pdist(scaled), atol=1e-8)
    unrolled = Isomap(n_neighbors=8, metric="precomputed").fit_transform(distances)
    np.testing.assert_allclose(pdist(tasks.embed(index, "isomap", k=8)), pdist(unrolled), atol=1e-8)


def test_isomap_of_many_rows_equals_scikit_learns(blobs, plane, monkeypatch):
    monkeypatch.setattr(tasks.space, "kernels_pay", lambda _: True)
    index = plane.fit(blobs(300, spread=3))
    unrolled = Isomap(n_neighbors=8, metric="precomputed").fit_transform(1 - index.matrix())
    np.testing.assert_allclose(pdist(tasks.embed(index, "isomap", k=8)), pdist(unrolled), atol=1e-7)


def test_isomap_joins_parts_and_takes_no_short_cut_through_gaps(bridged):
    line = nk.Stack({"x": "numeric"}).fit({"x": [0, 0, 1, 9, 10]})
    np.testing.assert_allclose(pdist(tasks.embed(line, "isomap", k=1)), pdist([[0], [0], [0.1], [0.9], [1]]), atol=1e-6)
    points = tasks.embed(bridged, "isomap", k=2)
    assert np.linalg.norm(points[0] - points[5]) > 0.5


@pytest.mark.parametrize(
    "draw",
    [
        lambda index: plots.contributions(index.explain(*index.ids[:2])),
        lambda index: plots.dendrogram(nk.cluster(index, 2)),
        lambda index: plots.heatmap(index),
        lambda index: plots.map(index, ODD),
        lambda index: plots.blame(tasks.strangest(index, k=1)),
        lambda index: plots.weights(index.stack),
    ],
)
def test_users_text_is_drawn_as_written(odd, draw):
    figure = draw(odd).figure
    figure.draw_without_rendering()
    assert any(ODD in text.get_text() for text in figure.findobj(Text))


def test_users_text_is_escaped_in_notebooks(odd):
    a = odd.ids[0]
    results = [nk.cluster(odd), nk.duplicates(odd, 0.5), nk.recommend(odd, a), tasks.strangest(odd)]
    for result in [*results, tasks.thresholds(odd), tasks.vote(odd, [ODD, "b"] * 2)]:
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()


def test_bars_are_the_contributions_largest_first():
    index = nk.Stack({"a": "nominal", "x": "numeric"}, {"x": 3}).fit({"a": list("ppq"), "x": [0, 1, 2]})
    ax = plots.contributions(index.explain(0, 1))
    assert (ticks(ax.yaxis), [bar.get_width() for bar in ax.patches]) == (["x", "a"], pytest.approx([0.375, 0.25]))


def test_a_heat_map_puts_alike_rows_together():
    ax = plots.heatmap(nk.Stack({"x": "numeric"}).fit({"x": [0, 10, 1, 9]}))
    assert ticks(ax.xaxis) in (list("0231"), list("1320"))
    np.testing.assert_allclose(ax.images[0].get_array()[0], [1, 0.9, 0.1, 0])


def test_a_large_tree_is_folded_and_keeps_a_colour_per_cluster(blobs, plane):
    ax = plots.dendrogram(nk.cluster(plane.fit(blobs(90)), 3))
    assert sum(int(name[1:].split()[0]) if "rows" in name else 1 for name in ticks(ax.yaxis)) == 90
    assert (len(ax.lines), len({line.get_color() for line in ax.lines})) == (49, 4)


def test_a_map_names_clusters_and_noise(bridged):
    ax = plots.map(bridged, nk.cluster(bridged, method="density", threshold=0.9, k=1))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "noise"]
    assert [len(points.get_offsets()) for points in ax.collections] == [3, 3, 1]


def test_an_alignment_links_the_matched_points():
    index = nk.Stack({ODD: "dtw"}).fit({ODD: [[0, 5, 0], [0, 0, 5, 0]]})
    ax = plots.alignment(index, 0, 1)
    ax.figure.draw_without_rendering()
    assert [line.get_xdata().tolist() for line in ax.lines[:-2]] == [[0, 0], [0, 1], [1, 2], [2, 3]]
    with pytest.raises(nk.NearkinError, match="from 0 to 0"):
        plots.alignment(index, 0, 1, channel=1)


def test_pictures_that_cannot_be_made_say_why(odd, tmp_path):
    with pytest.raises(nk.NearkinError, match="no tree"):
        plots.dendrogram(nk.cluster(odd, 2, "medoids"))
    with pytest.raises(nk.NearkinError, match="No field holds series"):
        plots.alignment(odd, *odd.ids[:2])
    with pytest.raises(nk.NearkinError, match="'bmq' is not supported"):
        plots.save(plots.weights(odd.stack), tmp_path / "weights.bmq")
