"""What was saved with one release of a plugin, and is loaded with another."""

import pytest

import nearkin as nk

PLUGIN = """
import nearkin as nk
from nearkin.kit import AnyMetric

class Shoe(nk.Metric):
    name = "shoe"
    version = {version}
    near: float = {default}
    def learn(self, column):
        return {{"version": self.version}}
    def measure(self, a, b):
        return self.near / self.stats.get("version", self.version)

class Box(nk.Metric):
    name = "box"
    inside: AnyMetric = Shoe()
    def measure(self, a, b):
        return self.inside.similarity(a, b)

class Damped(nk.Combiner):
    name = "damped"
    by: float = {default}
    def combine(self, scores, weights):
        return scores.mean(axis=0) * self.by

@nk.hookimpl
def nearkin_metrics():
    return [Shoe, Box]

@nk.hookimpl
def nearkin_combiners():
    return [Damped]
"""
ROWS = {"x": [1, 2], "y": [1, 1]}


@pytest.fixture
def release(install_plugins):
    def install(version=1, default=0.5):
        install_plugins(**{f"shoes_{version}_{default * 100:.0f}": PLUGIN.format(version=version, default=default)})

    install()
    return install


@pytest.mark.parametrize("field", ["shoe", "box", {"metric": "box", "inside": "box"}, {"fields": {"x": "shoe"}}])
def test_a_changed_default_changes_no_score(release, field):
    db, stack = nk.connect(":memory:"), nk.Stack({"x": field}, combine="damped")
    db.save_stack("s", stack)
    db.save_index("s", stack.fit(ROWS))
    assert db.load_stack("s") == stack
    release(default=0.9)
    assert nk.Stack({"x": field}, combine="damped").fit(ROWS).similarity(0, 1) == pytest.approx(0.81)
    assert db.load_stack("s").fit(ROWS).similarity(0, 1) == db.load_index("s").similarity(0, 1) == 0.25


def test_another_version_is_refused_and_each_way_on_works(release, db):
    stack = nk.Stack({"x": "shoe", "y": "numeric"})
    db.save_stack("s", stack)
    db.save_index("s", stack.fit({"x": [1, 2, 3], "y": [0, 5, 10]}).remove(2))
    release(version=2)
    for load in (db.load_stack, db.load_index):
        with pytest.raises(nk.NearkinError, match=r"version 1 of the metric 'shoe', and version 2 .*allow_changed"):
            load("s")

    db.save_stack("s", db.load_stack("s", allow_changed=True))
    assert db.load_stack("s").fit(ROWS).similarity(0, 1) == (0.25 + 1) / 2
    db.save_index("s", db.load_index("s", allow_changed=True))
    assert db.load_index("s").similarity(0, 1) == (0.25 + 0.5) / 2  # The other field keeps its range.

    release(version=1)
    assert db.load_index("s@1").similarity(0, 1) == 0.5
    with pytest.raises(nk.NearkinError, match="version 2 of the metric 'shoe', and version 1"):
        db.load_stack("s")


def test_another_packages_metric_of_the_same_name_is_refused(install_plugins):
    db = nk.connect(":memory:")
    db.save_stack("s", nk.Stack({"x": "nominal"}))
    install_plugins(rival=PLUGIN.format(version=1, default=0.5).replace('"shoe"', '"nominal"'))
    with pytest.raises(nk.NearkinError, match=r"metric 'nominal'.*then from 'nearkin .*now from no package"):
        db.load_stack("s")
