import sys
import tomllib
from pathlib import Path

import pytest

FRUIT = ("fruit.csv", "--id", "fruit")
CAFES = ("cafes.csv", "--id", "entry")


@pytest.fixture(autouse=True)
def no_window(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")


def is_svg_with(path, text):
    return f"<!-- {text}" in Path(path).read_text()


def test_cluster_labels_every_row(nearkin):
    run = nearkin(
        "cluster",
        "shoppers.csv",
        "--id",
        "shopper",
        "-n",
        2,
        "--method",
        "union",
        "--format",
        "json",
        "--plot",
        "tree.svg",
    )
    assert {row["id"]: row["cluster"] for row in run.json} == {"s1": 0, "s2": 0, "s3": 1, "s4": 1, "s5": 1}
    assert run.err.startswith("2 clusters, silhouette")
    assert is_svg_with("tree.svg", "s4")


def test_cluster_sums_up_and_keeps_a_column_of_the_same_name(nearkin):
    Path("t.csv").write_text("x,size\n0,a\n1,a\n2,a\n50,b\n")
    run = nearkin(
        "cluster", "t.csv", "-n", 2, "--method", "means", "--summary", "--format", "json", "--plot", "map.svg"
    )
    assert run.json[0] == {"id": 1, "cluster": 0, "size": 3, "x": 1, "size_row": "a"}
    assert is_svg_with("map.svg", "MDS map")


@pytest.mark.parametrize(("queries", "id"), [("Name,MASS\nnew,29\n", "new"), ("mass\n29\n", 0)])
def test_classify_labels_a_second_file(nearkin, queries, id):
    Path("pets.csv").write_text("name,mass,kind\na,4,cat\nb,5,cat\nc,30,dog\nd,35,dog\n")
    Path("new.csv").write_text(queries)
    run = nearkin(
        "classify",
        "pets.csv",
        "new.csv",
        "--id",
        "name",
        "--label",
        "Kind",
        "-k",
        3,
        "--probabilities",
        "--format",
        "json",
    )
    shares = {"probability": 0.6667, "probability.cat": 0.3333, "probability.dog": 0.6667}
    assert run.json == [{"id": id, "label": "dog", **shares, "mass": 29}]


def test_classify_judges_each_row_by_the_others_without_seeing_its_label(nearkin):
    Path("t.csv").write_text("x,kind\n0,a\n1,b\n8,a\n9,a\n10,\n")
    run = nearkin("classify", "t.csv", "--label", "kind", "--format", "csv")
    assert [row["label"] for row in run.csv] == list("baaaa")
    assert "50.0% of 4 labelled rows" in run.err


def test_outliers_name_the_field(nearkin):
    [row] = nearkin("outliers", *FRUIT, "-n", 1, "--method", "lof", "--format", "json", "--plot", "odd.svg").json
    assert (row["id"], next(iter(row["fields"]))) == ("f41", "mass")
    assert is_svg_with("odd.svg", "f41")


def test_duplicates_are_listed_by_group(nearkin):
    rows = nearkin("duplicates", *CAFES, "--threshold", 0.6, "--format", "json").json
    assert [(row["id"], row["group"]) for row in rows] == [(1, 0), (3, 0), (10, 0), (2, 1), (6, 1), (4, 2), (8, 2)]
    rows = nearkin("duplicates", *CAFES, "--threshold", 0.6, "--all", "--format", "json").json
    assert [row["id"] for row in rows if not row["keep"]] == [3, 6, 8, 10]
    assert nearkin("duplicates", *CAFES, "--threshold", 1, "--format", "json").json == []


def test_duplicates_without_a_threshold_give_advice(nearkin):
    run = nearkin("duplicates", *CAFES, "--format", "json", "--plot", "scores.svg")
    assert {"threshold", "rows", "largest", "a", "b"} <= run.json[0].keys()
    assert "--threshold" in run.err
    assert is_svg_with("scores.svg", "pairs")


def test_a_learned_stack_can_be_used_again(nearkin):
    run = nearkin("learn", *FRUIT, "--label", "kind", "--plot", "weights.svg")
    fields = tomllib.loads(run.out)["fields"]
    assert "kind" not in fields
    assert fields["crate"]["weight"] == 0
    assert "held-out" in run.err
    assert is_svg_with("weights.svg", "width")
    Path("learned.toml").write_text(run.out)
    assert nearkin("classify", *FRUIT, "--label", "kind", "--stack", "learned.toml").code == 0


def test_learn_reads_the_ids_of_pairs_as_written(nearkin):
    Path("t.csv").write_text("code,a,b\n1.1,1,1\n1.10,1,2\n2.0,2,1\n")
    Path("same.csv").write_text("left,right\n1.1,1.10\n")
    Path("apart.csv").write_text("left,right\n1.1,2.0\n")
    run = nearkin(
        "learn", "t.csv", "--id", "code", "--similar", "same.csv", "--dissimilar", "apart.csv", "--format", "json"
    )
    assert run.json["fields"]["b"]["weight"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("cluster", *CAFES, "-n", 13), "13 clusters of 12 rows"),
        (("cluster", *CAFES, "--plot", "nowhere/tree.png"), "Cannot write the picture"),
        (("classify", *FRUIT, "--label", "kind", "-k", "best"), "whole number or auto"),
        (("classify", *FRUIT, "--label", "knid"), "Did you mean 'kind'"),
        (("learn", *FRUIT), "Give either"),
        (("learn", *FRUIT, "--similar", "cars.csv", "--dissimilar", "cars.csv"), "A file of pairs has two"),
    ],
)
def test_bad_requests_are_one_line(nearkin, arguments, message):
    run = nearkin(*arguments)
    assert run.code == 1
    assert message in run.err.splitlines()[-1]


def test_a_picture_without_its_extra_is_refused_before_the_work(nearkin, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    run = nearkin("cluster", *FRUIT, "--plot", "tree.png")
    assert (run.code, run.out) == (1, "")
    assert "'plot' extra" in run.err


def test_predict_lists_each_answer_with_its_neighbours(nearkin):
    Path("flats.csv").write_text("flat,area,Price\na,40,200\nb,50,260\nc,70,350\nd,90,\n")
    Path("new.csv").write_text("flat,area,Price\nn,88,400\nm,,\n")
    arguments = "predict", "flats.csv", "new.csv", "--id", "flat", "--value", "price", "-k", 2, "--format", "json"
    run = nearkin(*arguments)
    assert [(row["prediction"], row["neighbors"]) for row in run.json] == [(305, ["c", "b"]), (None, [])]
    assert "Off by 95 on average" in run.err
    assert "Lower --level" in run.err
    explained = nearkin(*arguments, "--explain").json
    assert [(row["query"], row["id"], row["value"]) for row in explained] == [("n", "c", 350), ("n", "b", 260)]


def test_predict_explains_its_adjustments_under_a_learned_stack(nearkin):
    Path("learned.toml").write_text(nearkin("learn", *FRUIT, "--value", "mass").out)
    arguments = "predict", *FRUIT, "--value", "mass", "--stack", "learned.toml", "--adjust", "--explain"
    assert "adjusted" in nearkin(*arguments).out
    for row in nearkin(*arguments, "--format", "csv").csv:
        added = sum(float(cell) for heading, cell in row.items() if heading.startswith("adjustment."))
        assert float(row["value"]) + added == pytest.approx(float(row["adjusted"]))
