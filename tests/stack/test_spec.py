import json
import tomllib

import pytest

import nearkin as nk
from nearkin.metrics import Hierarchy, Nominal, Numeric, Ordinal

SPEC = {
    "combine": "noisy_or",
    "fields": {
        "profile": {
            "combine": "mean",
            "fields": {
                "age": {"metric": "numeric", "scale": 5.0, "weight": 2.0},
                "place": {"metric": "hierarchy", "columns": ["state", "city"]},
            },
            "weight": 3.0,
        },
        'the "grade".x': {"metric": "ordinal", "order": ["Fair", "Très bien"], "column": "grade"},
    },
}


def test_objects_and_plain_data_make_the_same_stack():
    profile = nk.Stack({"age": Numeric(scale=5), "place": nk.Field(Hierarchy(), columns=["state", "city"])})
    grade = nk.Field(Ordinal(order=["Fair", "Très bien"]), column="grade")
    stack = nk.Stack({"profile": profile, 'the "grade".x': grade}, {"profile": 3, "age": 2}, "noisy_or")
    assert stack.to_dict() == SPEC
    assert stack == nk.Stack.from_dict(SPEC)
    assert profile.weights["age"] == 1


@pytest.mark.parametrize(("name", "loads"), [("s.toml", tomllib.loads), ("s.json", json.loads)])
def test_a_file_holds_the_same_spec(tmp_path, name, loads):
    nk.Stack.from_dict(SPEC).save(tmp_path / name)
    assert loads((tmp_path / name).read_text("utf-8")) == {"version": 2, **SPEC}
    assert nk.Stack.load(tmp_path / name).to_dict() == SPEC


def test_a_nested_weight_goes_by_its_own_name_unless_that_is_ambiguous():
    stack = nk.Stack({"home": nk.Stack({"city": Nominal(), "zip": Nominal()}), "work": nk.Stack({"city": Nominal()})})
    assert stack.with_weights({"zip": 2, "work.city": 3, "home": 4}).leaf_weights() == [1, 2, 3]
    with pytest.raises(nk.NearkinError, match=r"'home\.city' or 'work\.city'"):
        stack.with_weights({"city": 2})


def nested(depth):
    spec = {"metric": "nominal"}
    for _ in range(depth):
        spec = {"fields": {"x": spec}}
    return spec


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([], 'mapping with "fields"'),
        ({"fields": {}}, "needs fields"),
        ({"fields": {"x": "nominal"}, "combiner": "max"}, "Did you mean 'combine'"),
        ({"fields": {"x": "nominal"}, "combine": "maen"}, "Unknown combiner 'maen'. Did you mean 'mean'"),
        ({"fields": {"x": "nominal"}, "version": 3}, "format version 3. Upgrade"),
        ({"fields": {"x": {"metric": "numerical"}}}, "Field 'x': Unknown metric 'numerical'. Did you mean 'numeric'"),
        ({"fields": {"x": {"weight": 2}}}, "Field 'x'.* is not a metric"),
        ({"fields": {"x": Nominal}}, r"Call it to make a metric: Nominal\(\)"),
        ({"fields": {"x": {"metric": "numeric", "scael": 2}}}, "option 'scael'. Did you mean 'scale'"),
        ({"fields": {"x": {"metric": "numeric", "wieght": 2}}}, "'wieght'. Did you mean 'weight'"),
        ({"fields": {"x": {"metric": "numeric", "scale": -2}}}, "Bad option 'scale'.*greater than 0"),
        ({"fields": {"x": {"metric": "lookup"}}}, "needs the option 'table'"),
        ({"fields": {"x": {"metric": "numeric", "weight": "2"}}}, "A weight is a finite number"),
        ({"fields": {"x": {"metric": "numeric", "weight": float("nan")}}}, "A weight is a finite number"),
        ({"fields": {"x": {"metric": "numeric", "columns": "ab"}}}, "a list of names"),
        ({"fields": {"x": {"metric": "numeric", "column": "a", "columns": ["b"]}}}, "not both"),
        ({"fields": dict.fromkeys(map(str, range(10_001)), "nominal")}, "10,000 fields"),
        (nested(17), "nested 16 deep"),
        (nested(5000), "nested 16 deep"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.Stack.from_dict(spec)


def test_the_deepest_stack_allowed_works():
    assert nk.Stack.from_dict(nested(16)).fit({"x": ["a", "a"]}).top_k(0, method="blocks").scores.tolist() == [1]


def test_a_stored_name_without_a_database_says_what_to_pass():
    with pytest.raises(nk.NearkinError, match=r"'products'.*db=db"):
        nk.Stack({"sku": Hierarchy(tree="products")}).fit({"sku": ["a"]})
