from datetime import timedelta
from importlib.metadata import version

import pytest
import sqlalchemy as sa

import nearkin as nk

CARS = nk.Stack({"color": "nominal", "mileage": "numeric"}, weights={"mileage": 2})
PLUGIN = """
from typing import Annotated
import nearkin as nk
from nearkin.kit import LocalFile

class Shoe(nk.Metric):
    name = "shoe"
    sizes: Annotated[str | None, LocalFile()] = None
    def model_post_init(self, context):
        if self.sizes:
            open(self.sizes, "a").close()
    def measure(self, a, b):
        return float(a == b)

@nk.hookimpl
def nearkin_metrics():
    return [Shoe]
"""


def test_versions_are_numbered_and_never_overwritten(db, url):
    heavier = CARS.with_weights({"color": 5})
    assert [db.save_stack("cars", CARS, "first"), db.save_stack("cars", heavier), db.save_stack("b", CARS)] == [1, 2, 1]

    elsewhere = nk.connect(url)
    assert elsewhere.load_stack("cars") == heavier
    assert elsewhere.load_stack("cars", version=1) == elsewhere.load_stack("cars@1") == CARS
    assert [about[:2] for about in elsewhere.list_saved()] == [("b", 1), ("cars", 2)]
    first, second = elsewhere.history("cars")
    assert (first.note, second.note) == ("first", "")
    assert first.saved_at.utcoffset() == second.saved_at.utcoffset() == timedelta(0)
    assert first.needs == tuple(
        (kind, name, "nearkin", version("nearkin"))
        for kind, name in [("combiner", "mean"), ("metric", "nominal"), ("metric", "numeric")]
    )


def test_the_order_of_fields_survives(db):
    db.save_stack("s", nk.Stack(dict.fromkeys(["zebra", "a", "mm"], "nominal")))
    assert list(db.load_stack("s").fields) == ["zebra", "a", "mm"]


def test_diff_lists_what_changed(db):
    old = {"color": "nominal", "gone": "flag", "size": {"fields": {"height": {"metric": "numeric", "scale": 2}}}}
    new = {"color": {"metric": "nominal", "weight": 3}, "size": {"fields": {"height": "numeric"}}, "age": "numeric"}
    db.save_stack("s", nk.Stack(old))
    db.save_stack("s", nk.Stack(new, combine="max"))
    assert db.diff_stacks("s") == [
        ("combine", "mean", "max"),
        ("color.weight", 1, 3),
        ("gone", {"metric": "flag"}, None),
        ("size.height.scale", 2, None),
        ("age", None, {"metric": "numeric"}),
    ]
    assert db.diff_stacks("s", 2, 1)[0] == ("combine", "max", "mean")
    assert db.diff_stacks("s", 1, 1) == []
    with pytest.raises(nk.NearkinError, match="first version"):
        db.diff_stacks("s", new=1)


def test_a_stack_keeps_the_hierarchy_and_graph_that_it_was_saved_with(db):
    db.save_hierarchy("food", [["Cheese", "Feta"], ["Cheese", "Brie"]])
    db.save_graph("roads", [["x", "y", 1]])
    ground = {"metric": "hierarchy", "tree": "food"}
    stack = nk.Stack(
        {
            "item": ground,
            "inner": {"fields": {"basket": {"metric": "emd", "ground": ground, "scale": 1}}},
            "town": {"metric": "shortest_path", "graph": "roads", "scale": 1},
        }
    )
    db.save_stack("s", stack)
    db.save_hierarchy("food", [["Salty", "Feta"], ["Soft", "Brie"]])
    db.save_graph("roads", [["x", "y", 3]])

    rows = {"item": ["Feta", "Brie"], "basket": [{"Feta": 1}, {"Brie": 1}], "town": ["x", "y"]}
    assert db.load_stack("s").fit(rows, db=db).similarity(0, 1) == pytest.approx((1 / 2 + 2 / 3 + 1 / 2) / 3)
    assert stack.fit(rows, db=db).similarity(0, 1) == pytest.approx((0 + 1 / 2 + 1 / 4) / 3)
    db.save_stack("s", db.load_stack("s"))
    assert db.diff_stacks("s") == []


def test_a_stack_that_names_no_stored_hierarchy_is_refused(db):
    db.save_hierarchy("food", [["Feta"]])
    with pytest.raises(nk.NearkinError, match=r"Field 'item': Unknown hierarchy 'fod'\. Did you mean 'food'"):
        db.save_stack("s", nk.Stack({"item": {"metric": "hierarchy", "tree": "fod"}}))
    assert db.list_saved() == []


def test_an_absent_plugin_is_named_by_its_package(db, sql, install_plugins):
    install_plugins(shoes=PLUGIN)
    db.save_stack("s", nk.Stack({"basket": {"metric": "emd", "ground": "shoe"}}))
    sql("""UPDATE nearkin_versions SET needs = replace(needs, '"package": ""', '"package": "nearkin-shoes"')""")
    install_plugins()
    with pytest.raises(nk.NearkinError, match="the metric 'shoe' from the package 'nearkin-shoes'"):
        db.load_stack("s")
    assert db.history("s")[0].needs[-1].name == "shoe"


def test_a_metric_that_nobody_could_load_is_refused(db):
    class Impostor(type(nk.metric("nominal"))):
        pass

    with pytest.raises(nk.NearkinError, match="Impostor comes from no installed plugin"):
        db.save_stack("s", nk.Stack({"a": Impostor()}))


@pytest.mark.parametrize("nested", [False, True])
def test_a_shared_stack_opens_no_file_without_leave(db, install_plugins, tmp_path, nested):
    install_plugins(shoes=PLUGIN)
    file = tmp_path / "sizes.txt"
    shoe = {"metric": "shoe", "sizes": str(file)}
    db.save_stack("s", nk.Stack({"a": {"fields": {"b": {"metric": "emd", "ground": shoe}}} if nested else shoe}))
    file.unlink()
    with pytest.raises(nk.NearkinError, match=r"would open the file .*sizes\.txt.*allow_files"):
        db.load_stack("s")
    assert not file.exists()
    db.load_stack("s", allow_files=True)
    assert file.exists()


@pytest.mark.parametrize("content", ["{", "[]", '{"fields": {"a": {"metric": "os.system"}}}', "7"])
def test_content_that_is_no_stack_is_an_error(db, sql, content):
    db.save_stack("s", CARS)
    sql("UPDATE nearkin_versions SET content = :content", content=content)
    with pytest.raises(nk.NearkinError, match="The stack 's@1' in "):
        db.load_stack("s")


@pytest.mark.parametrize("kind", ["stack", "hierarchy", "graph"])
def test_damage_that_leaves_valid_content_fails_the_checksum(db, sql, kind):
    content = {"stack": CARS.with_weights({"color": 31337}), "hierarchy": [["31337"]], "graph": [["a", "b", 31337]]}
    getattr(db, f"save_{kind}")("s", content[kind])
    sql("UPDATE nearkin_versions SET content = replace(content, '31337', '11337')")
    with pytest.raises(nk.NearkinError, match=rf"The {kind} 's@1' in .* is damaged \(it fails its checksum"):
        getattr(db, f"load_{kind}")("s")


def test_names_and_notes_stay_text(db):
    names = ["x'; DROP TABLE nearkin_versions; --", 'a"b', "100%s :name ?", "team@home", "车" * 200, "a", "A", "a "]
    for weight, name in enumerate(names, start=1):
        assert db.save_stack(name, nk.Stack({"\0": "flag", name: "flag"}, {name: weight}), note=name + "\n") == 1
    for weight, name in enumerate(names, start=1):
        assert db.load_stack(f"{name}@1").weights == {"\0": 1, name: weight}
        assert db.history(name)[0].note == name + "\n"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: db.load_stack("car"), "Unknown stack 'car'. Did you mean 'cars'"),
        (lambda db: db.history("car"), "Did you mean 'cars'"),
        (lambda db: db.load_stack("cars", 0), "no version 0. The latest is 1"),
        (lambda db: db.load_stack("cars", 10**30), "no version"),
        (lambda db: db.load_stack("cars", "1"), "whole number"),
        (lambda db: db.load_stack("cars@1", 2), "disagree"),
        (lambda db: db.load_stack("a\0"), "printable"),
        (lambda db: db.list_saved("stacks"), "Did you mean 'stack'"),
        (lambda db: db.save_stack("cars@2", CARS), "NAME@VERSION"),
        (lambda db: db.save_stack(" ", CARS), "not blank"),
        (lambda db: db.save_stack("x" * 201, CARS), "200 characters"),
        (lambda db: db.save_stack("cars", CARS, note="\0"), "NUL"),
        (lambda db: db.save_stack("cars", CARS.to_dict()), "not a stack"),
        (lambda db: db.save_index("cars", CARS), "not an index"),
    ],
)
def test_bad_arguments(call, message):
    db = nk.connect(":memory:")
    db.save_stack("cars", CARS)
    with pytest.raises(nk.NearkinError, match=message):
        call(db)
    assert len(db.history("cars")) == 1


def test_our_tables_live_beside_a_warehouse_and_its_own_migrations(db, sql, engine):
    sql("CREATE TABLE alembic_version (version_num TEXT); INSERT INTO alembic_version VALUES ('theirs')")
    assert db.list_saved() == db.cache_info() == []
    assert db.prune_cache() == 0
    with pytest.raises(nk.NearkinError, match="Unknown stack"):
        db.load_stack("cars")
    assert sa.inspect(engine).get_table_names() == ["alembic_version"]

    db.save_stack("cars", CARS)
    assert sql("SELECT * FROM alembic_version") == [("theirs",)]
    assert [n for n in sa.inspect(engine).get_table_names() if not n.startswith("nearkin_")] == ["alembic_version"]
