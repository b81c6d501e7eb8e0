import csv
import io
from datetime import date, timedelta

import pytest

import nearkin as nk


def scores(client, **body):
    reply = client.post("/api/top", json=body)
    assert reply.status_code == 200, reply.text
    return [(match["id"], round(match["score"], 4)) for match in reply.json()["matches"]]


def test_the_plain_reply(client):
    reply = client.post("/api/top", json={"like": 1, "k": 1}).json()
    assert reply == {"matches": [{"id": 2, "score": pytest.approx(2.2 / 3), "coverage": 1}]}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"query": 1}, [(2, 0.7333), (5, 0.6167), (3, 0.6), (4, 0)]),
        ({"like": ["1"], "threshold": 0.61}, [(2, 0.7333), (5, 0.6167)]),
        ({"like": 1, "k": 2, "weights": {"color": 0}}, [(3, 0.9), (5, 0.8)]),
        ({"like": 1, "k": 2, "min_coverage": 1}, [(2, 0.7333), (3, 0.6)]),
        ({"like": [1, 3], "k": 1}, [(5, 0.65)]),
        ({"like": 1, "unlike": [3]}, [(2, 0.7333)]),
        ({"query": {"size": 95}, "k": 1}, [(4, 0.95)]),
        ({"like": {"size": " 95", "color": ""}, "k": 1}, [(4, 0.95)]),
        ({"like": 1, "same": "color"}, [(2, 0.7333)]),
        ({"like": 1, "different": ["color"], "limit_per": {"color": 1}}, [(3, 0.6)]),
        ({"like": 1, "k": 1, "metrics": {"size": "nominal"}}, [(2, 0.3333)]),
    ],
)
def test_the_words_of_top_k(client, body, expected):
    assert scores(client, **body) == expected


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ([("size", "<", 40)], [5, 3]),
        ([("size", ">=", "20"), ("size", "!=", 100)], [2, 5]),
        ([("color", "=", "blue")], [3, 4]),
        ([("color", "!=", "Blue")], [2]),
        ([("size", "=", [10, 100])], [3, 4]),
        ([("color", "=", None)], [5]),
        ([("name", "contains", "CRÈ")], [3]),
        ([("tags", "contains", "sweet")], [2]),
        ([("name", "=", "x' OR 1=1 --")], []),
    ],
)
def test_filters(client, where, ids):
    filters = [dict(zip(["column", "op", "value"], each, strict=True)) for each in where]
    assert [id for id, _ in scores(client, like=1, where=filters)] == ids


def test_a_label_that_no_row_has_gets_a_note(client):
    reply = client.post("/api/top", json={"like": 1, "where": [{"column": "color", "op": "=", "value": "Blu"}]})
    assert reply.json() == {"matches": [], "notes": ["Unknown value 'Blu'. Did you mean 'Blue'?"]}


def test_rows_and_shares(client):
    reply = client.post("/api/top", json={"like": 1, "k": 2, "explain": True, "columns": ["color", "tags"]}).json()
    assert reply["query"] == {"id": 1, "row": {"color": "Red", "tags": ["a", "b"]}}
    assert reply["matches"][1]["row"] == {"color": None, "tags": ["b"]}
    assert reply["matches"][1]["fields"] == [
        {"field": "color", "similarity": 0.25, "contribution": pytest.approx(0.25 / 3), "assumed": True},
        {"field": "size", "similarity": 0.8, "contribution": pytest.approx(1.6 / 3), "assumed": False},
    ]


def test_dates_and_long_ids(serve):
    days = [date(2024, 1, day) for day in (1, 6, 11)]
    client = serve(nk.Stack({"day": "numeric"}).fit({"id": [2**53, 2**53 + 1, 7], "day": days}, id="id"))
    assert scores(client, query={"day": "2024-01-07"}, k=1) == [(2**53 + 1, 0.9)]
    late = [{"column": "day", "op": ">", "value": "2024-01-06"}]
    assert scores(client, like=str(2**53 + 1), where=late) == [(7, 0.5)]


def test_durations_are_typed_in_days(serve):
    client = serve(nk.Stack({"wait": "numeric"}).fit({"wait": [timedelta(days=0), timedelta(days=10)]}))
    assert scores(client, query={"wait": "9"}, k=1) == [(1, 0.9)]
    assert "too many days" in client.post("/api/top", json={"query": {"wait": "1e300"}}).json()["detail"]


def test_later_changes_to_the_index_do_not_reach_the_server(client, index):
    index.remove(2)
    assert scores(client, like=1, k=1) == [(2, 0.7333)]


@pytest.mark.parametrize(
    ("text", "ids"),
    [("creme", [3, 1]), ("brulee RED", [1]), ("2", [2, 4, 5]), ("sweet", [2]), (".*", []), ("", [1, 2, 3, 4, 5])],
)
def test_finding_rows(client, text, ids):
    reply = client.get("/api/rows", params={"text": text}).json()
    assert ([row["id"] for row in reply["rows"]], reply["total"]) == (ids, len(ids))


def test_no_cell_of_a_download_is_a_formula(client):
    reply = client.post("/api/top.csv", json={"like": 1, "k": 1, "columns": True})
    (row,) = csv.DictReader(io.StringIO(reply.text))
    assert (row["id"], row["name"], row["tags"]) == ("2", "'=cmd()", '["sweet"]')
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"


def test_openapi_has_every_route(client):
    spec = client.get("/openapi.json").json()
    routes = "top top.csv rows about metrics learn stack duplicates duplicates.csv stacks stacks/diff"
    assert list(spec["paths"]) == [f"/api/{route}" for route in routes.split()]
    assert spec["components"]["schemas"]["Search"]["properties"]["k"]["maximum"] == 1000
