import csv
import io
import tomllib

import pytest

import nearkin as nk
from nearkin.index.refitting import refit, with_metric_names


def test_about(client):
    about = client.get("/api/about").json()
    assert (about["rows"], about["id_column"], about["has_database"]) == (5, "id", False)
    assert [(c["name"], c["kind"], c["span"]) for c in about["columns"][2:]] == [
        ("size", "number", [0, 100]),
        ("tags", "list", None),
    ]
    assert about["columns"][1]["choices"] == ["Blue", "Red"]
    assert [(f["name"], f["metric"], f["weight"]) for f in about["fields"]] == [
        ("color", "nominal", 1),
        ("size", "numeric", 2),
    ]


def test_marks_by_position_do_not_pass_to_other_rows(serve):
    tables = [{"x": [1, 2, 3]}, {"x": [1, 2, 3]}, {"x": [3, 2, 1]}]
    keys = [serve(nk.Stack({"x": "numeric"}).fit(table)).get("/api/about").json()["key"] for table in tables]
    assert keys[0] == keys[1] != keys[2]


def test_only_metrics_that_can_read_a_field_are_offered(client):
    names = {choice["name"] for choice in client.get("/api/metrics", params={"field": "color"}).json()}
    assert {"nominal", "levenshtein", "tfidf"} <= names
    assert not {"numeric", "cosine", "word_mover", "lookup"} & names


def test_the_downloaded_stack_has_the_changes_and_keeps_shared_options(serve):
    stack = nk.Stack({"who": nk.Stack({"name": {"metric": "levenshtein", "fold": True, "insert": 2}}), "x": "numeric"})
    client = serve(stack.fit({"name": ["Ann", "Bo"], "x": [1, 2]}))
    reply = client.post("/api/stack", json={"metrics": {"who.name": "jaro"}, "weights": {"who": 3}})
    assert tomllib.loads(reply.text)["fields"] == {
        "who": {"combine": "mean", "weight": 3, "fields": {"name": {"metric": "jaro", "fold": True}}},
        "x": {"metric": "numeric"},
    }


def test_another_metric_leaves_the_other_fields_statistics_frozen(index):
    index.remove(4)  # The largest size.
    other = refit(index, with_metric_names(index.stack, {"color": "hamming"}))
    assert other.explain(1, 2)["size"].similarity == 0.6


def test_learning_from_marks(serve):
    client = serve(nk.Stack({"make": "nominal", "color": "nominal"}).fit({"make": list("AABB"), "color": list("xyxy")}))
    marks = {"similar": [["0", "1"], [2, 3]], "dissimilar": [[0, 2], [1, 3]]}
    learned = client.post("/api/learn", json=marks).json()
    assert (learned["weights"], learned["adopted"]) == ({"make": 1, "color": 0}, True)


def test_saving_comparing_and_trying_versions(serve, index, tmp_path):
    db = nk.connect(tmp_path / "team.db")
    client = serve(index, db=db, allow_save=True)
    assert client.post("/api/stacks", json={"name": "pies"}).json()["version"] == 1
    second = client.post("/api/stacks", json={"name": "pies", "note": "No colour", "weights": {"color": 0}})
    assert (second.status_code, second.json()["version"]) == (201, 2)
    assert db.load_stack("pies").weights == {"color": 0, "size": 2}

    assert [v["note"] for v in client.get("/api/stacks", params={"name": "pies"}).json()] == ["", "No colour"]
    changes = client.get("/api/stacks/diff", params={"name": "pies", "old": 1, "new": 2}).json()
    assert changes == [{"setting": "color.weight", "old": 1, "new": 0}]
    best = client.post("/api/top", json={"like": 1, "k": 1, "stack": "pies@2"}).json()["matches"][0]
    assert (best["id"], best["score"]) == (3, pytest.approx(0.9))


def test_answers_about_duplicates_are_obeyed(serve, examples):
    cafes = nk.read(examples / "cafes.csv")
    client = serve(nk.Stack({"name": "jaro"}).fit(cafes, id="entry"))

    def groups(**answers):
        rows = csv.DictReader(io.StringIO(client.post("/api/duplicates.csv", json=answers).text))
        return {row["id"]: row["group"] for row in rows}

    assert groups()["1"] == groups()["3"]  # The Copper Kettle, twice.
    parted = groups(dissimilar=[[1, 3]])
    assert parted.get("1", "alone") != parted.get("3")
    doubtful = client.post("/api/duplicates", json={"dissimilar": [[1, 3]]}).json()["doubtful"]
    assert doubtful
    assert {1, 3} not in [{pair["left"]["id"], pair["right"]["id"]} for pair in doubtful]
