import numpy as np
import pytest

import nearkin as nk
from nearkin import metrics
from nearkin.registry import installed


def plugin(name="initial", measure="float(a[0] == b[0])", hook="nearkin_metrics", base="Metric"):
    return f"""
import nearkin as nk

class Outsider(nk.{base}):
    name = {name!r}
    factor: float = 1.0

    def measure(self, a, b):
        return self.factor * {measure}

@nk.hookimpl
def {hook}():
    return [Outsider]
"""


def test_an_outside_metric_is_found_by_name_and_by_class(install_plugins):
    install_plugins(found=plugin())
    stack = nk.Stack.from_dict({"fields": {"x": {"metric": "initial", "factor": 0.5}}})
    assert list(stack.fit({"x": ["ab", "ba", None, "ac"]}).top_k(0)) == [(0, 3, 0.5, 1), (0, 1, 0, 1)]
    assert metrics.Outsider().similarity("ab", "ac") == 1


def test_an_outside_distance_gets_the_median_as_its_scale(install_plugins):
    install_plugins(far=plugin("far", "abs(a - b)", base="Distance"))
    # The non-zero distances are 1, 1, 3, 4 and 4.
    assert nk.metric("far").fit([0, 0, 1, 4]).similarity(0, 3) == 0.5
    assert nk.metric("far").similarity(0, 3) == 0.25
    assert nk.metric("far", scale=3, curve="heat").similarity(0, 6) == pytest.approx(0.01831564)


def test_the_built_ins_come_through_entry_points():
    entry = installed().metrics["numeric"]
    assert (entry.plugin, entry.package) == ("nearkin_plugins.plain", "nearkin")


@pytest.mark.parametrize(
    ("module", "source", "cause"),
    [
        ("lacks_a_module", "import not_installed", "not_installed"),
        ("misspelt_hook", plugin("other", hook="nearkin_metric"), "nearkin_metric"),
        ("failing_hook", plugin("other").replace("[Outsider]", "1 / 0"), "ZeroDivisionError"),
        ("gives_objects", plugin("other").replace("[Outsider]", "[Outsider()]"), "subclasses of nk.Metric"),
        ("reserved_option", plugin("other").replace("factor", "weight"), "'weight'"),
    ],
)
def test_a_broken_plugin_is_reported_and_the_others_work(install_plugins, module, source, cause):
    with pytest.warns(nk.NearkinWarning, match=f"{module} failed to load.*{cause}"):
        install_plugins(**{module: source, "sound": plugin()})
    assert nk.metric("initial").similarity("a", "a") == nk.metric("nominal").similarity("a", "a") == 1
    with pytest.raises(nk.NearkinError, match=f"Unknown metric 'other'.*{module} failed"):
        nk.metric("other")


def test_two_outside_claims_to_a_name_fail_only_when_it_is_used(install_plugins):
    install_plugins(one=plugin("nominal"), rival=plugin("nominal"))
    assert nk.metric("numeric").similarity(1, 1) == 1
    for use in (lambda: nk.metric("nominal"), lambda: metrics.Outsider):
        with pytest.raises(nk.NearkinError, match=r"claimed by one .* and rival"):
            use()


@pytest.mark.parametrize("module", ["a_loaded_first", "z_loaded_last"])
def test_an_outside_metric_replaces_the_built_in_of_its_name(install_plugins, tmp_path, module):
    install_plugins(**{module: plugin("cosine")})
    stack = nk.Stack({"x": "cosine"})
    db = nk.connect(tmp_path / "team.db")
    db.save_stack("mine", stack)
    assert db.load_stack("mine").fit({"x": [[1, 9], [1, -9]]}).similarity(0, 1) == 1
    # A guess must not choose the built-in either, since its name would load as the other.
    embeddings = np.random.default_rng(0).normal(size=(30, 64)).tolist()
    assert nk.Stack.infer({"x": embeddings}).to_dict()["fields"]["x"]["metric"] != "cosine"


@pytest.mark.parametrize(
    ("module", "measure", "base", "message"),
    [
        ("too_high", "1.5", "Metric", r"row 1: The metric 'bad' \(too_high\) gave a similarity of 1\.5"),
        ("not_a_number", "float('nan')", "Metric", "similarity of nan"),
        ("negative", "-2", "Distance", "'bad' gave a negative distance"),
        (
            "raises",
            "a.nothing",
            "Metric",
            "Field 'x', row 1: the metric 'bad' failed with AttributeError.*on the value 2",
        ),
    ],
)
def test_a_misbehaving_metric_is_named(install_plugins, module, measure, base, message):
    install_plugins(**{module: plugin("bad", measure, base=base)})
    with pytest.raises(nk.NearkinError, match=message):
        nk.Stack({"x": "bad"}).fit({"x": [1, 2]}).top_k(0)


def test_an_outside_combiner_is_found_by_name_and_held_to_the_range(install_plugins):
    install_plugins(
        summing="""
import numpy as np
import nearkin as nk

class Sum(nk.Combiner):
    name = "sum"
    factor: float = 1.0

    def combine(self, scores, weights):
        return self.factor * np.nansum(scores, axis=0)

@nk.hookimpl
def nearkin_combiners():
    return [Sum]
"""
    )
    spec = {"combine": {"name": "sum", "factor": 0.75}, "fields": {name: {"metric": "nominal"} for name in "ab"}}
    stack = nk.Stack.from_dict(spec)
    assert stack.to_dict() == spec
    index = stack.fit({"a": [1, 1], "b": [1, 2]})
    assert index.similarity(0, 1) == 0.75
    with pytest.raises(nk.NearkinError, match=r"combiner 'sum' \(summing\)"):
        index.similarity(0, 0)
