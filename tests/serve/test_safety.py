import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import nearkin as nk
from nearkin.runtime.interrupts import checkpoint
from nearkin.serve import create_app, limits

JSON = {"content-type": "application/json"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "127.0.0.1:9"}, 200),
        ({"host": "[::1]:8765"}, 200),
        ({"origin": "http://localhost:8765"}, 200),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"host": "other.example@localhost"}, 403),
        ({"host": "192.0.2.1"}, 403),
        ({"host": ""}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"}, 403),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert [client.get(path, headers=headers).status_code for path in ("/", "/api/about")] == [status, status]


def test_without_a_token_it_answers_on_loopback_alone_however_it_is_run(index):
    reply = TestClient(create_app(index), base_url="http://192.0.2.1").get("/api/about", headers={"host": "localhost"})
    assert reply.status_code == 403


def test_every_route_needs_the_token(serve, index):
    client = serve(index, token="sesame", hosts=["Team.example"])
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            for given in ({}, {"authorization": "Bearer sesam"}):
                assert client.request(method, path, json={}, headers=given).status_code == 401
    for host, status in [("team.example", 200), ("192.0.2.1:80", 200), ("other.example", 403)]:
        assert client.get("/api/about", headers={"authorization": "Bearer sesame", "host": host}).status_code == status


def test_nothing_is_written_without_leave(serve, index, tmp_path):
    reply = serve(index, db=nk.connect(tmp_path / "team.db")).post("/api/stacks", json={"name": "x"})
    assert (reply.status_code, list(tmp_path.iterdir())) == (403, [])


def test_a_stored_stack_cannot_make_it_open_a_file(serve, index, tmp_path):
    (tmp_path / "words.txt").write_text("red 1 0\nblue 0 1\n")
    db = nk.connect(tmp_path / "team.db")
    db.save_stack("words", nk.Stack({"color": {"metric": "word_mover", "vectors": str(tmp_path / "words.txt")}}))
    reply = serve(index, db=db).post("/api/top", json={"like": 1, "stack": "words@1"})
    assert reply.status_code == 400
    assert "allow_files" in reply.text


def test_the_page_may_load_its_own_files_alone(client):
    assert "default-src 'none'; script-src 'self';" in client.get("/").headers["content-security-policy"]
    assert client.get("/page/scripts/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/page/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "The body"),
        ("[" * 100_000, "body"),
        ('{"like": 1, "weights": {"size": NaN}}', "weights.size"),
        ('{"like": {"size": Infinity}}', "size"),
        ('{"like": {"name": "\\ud800", "size": 1}, "columns": true}', "like"),
        ('{"like": 1, "\\ud800": 1}', "ud800"),
        ({}, "Give one query"),
        ({"like": 9}, "No row has the id 9"),
        ({"like": 10**30}, "No row has the id"),
        ({"like": True}, "like: Give an id"),
        ({"like": []}, "at least one example"),
        ({"like": list(range(101))}, "up to 100"),
        ({"like": [1, 2], "explain": True}, "single query"),
        ({"like": 1, "k": 1001}, "k: Input should be less than or equal to 1000"),
        ({"like": 1, "k": 0}, "k: "),
        ({"like": 1, "k": "3"}, "k: "),
        ({"like": 1, "client": "x"}, "Unknown key 'client'"),
        ({"like": 1, "weights": {"colour": 1}}, "Did you mean 'color'?"),
        ({"like": 1, "weights": {"size": -1}}, "not negative"),
        ({"like": 1, "weights": {"size": 0, "color": 0}}, "Every weight is 0"),
        ({"like": 1, "metrics": {"color": "numeric"}}, "color"),
        ({"like": 1, "metrics": {"colour": "jaro"}}, "Unknown field 'colour'"),
        ({"like": 1, "metrics": {"color": {"metric": "word_mover", "vectors": "words.txt"}}}, "metrics.color"),
        ({"like": 1, "stack": "stack.toml"}, "stack: "),
        ({"like": 1, "stack": "pies@1"}, "no database"),
        ({"like": 1, "where": "size < 3"}, "where: "),
        ({"like": 1, "where": [{"column": "size", "op": "<", "value": "big"}]}, "'big' is not a number"),
        ({"like": 1, "where": [{"column": "size", "op": "<", "value": None}]}, "takes one value"),
        ({"like": 1, "where": [{"column": "sise", "op": "<", "value": 1}]}, "Did you mean 'size'?"),
        ({"like": 1, "columns": ["price"]}, "Unknown column 'price'"),
        ({"query": {"size": "big"}}, "Column 'size': 'big' is not a number"),
        ({"query": {"size": [[1], {}]}}, "size"),
        ({"query": {"color": "x" * 10_001}}, "10,000"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_bad_input_gets_a_4xx_that_names_the_cause(client, body, cause):
    reply = client.post("/api/top", content=body if isinstance(body, str) else json.dumps(body), headers=JSON)
    assert reply.status_code in (400, 422)
    assert cause in reply.json()["detail"]


def test_a_body_must_be_small_and_json(client):
    large = b" " * 1_000_001
    for content in (large, iter([large])):  # The second comes in chunks, with no length.
        reply = client.post("/api/top", content=content, headers=JSON)
        assert (reply.status_code, "1,000,000 bytes" in reply.text) == (413, True)
    assert client.post("/api/top", content='{"like": 1}', headers={"content-type": "text/plain"}).status_code == 415


def test_a_slow_request_does_not_hold_up_the_others(serve):
    entered, released = Event(), Event()

    class Slow(nk.Metric):
        name = "slow"

        def measure(self, a, b):
            if a == "wait":
                entered.set()
                assert released.wait(60)
            return 1.0

    with serve(nk.Stack({"x": Slow()}).fit({"x": ["a", "b"]})) as client, ThreadPoolExecutor() as pool:
        slow = pool.submit(client.post, "/api/top", json={"query": {"x": "wait"}})
        assert entered.wait(60)
        assert client.post("/api/top", json={"like": 0}).status_code == 200
        assert not slow.done()
        released.set()
        assert slow.result().status_code == 200


def test_work_past_its_time_is_refused_and_stopped():
    app, stopped = FastAPI(), Event()

    @app.get("/")
    @limits.within(seconds=0.2)
    def endless() -> None:
        try:
            while True:
                checkpoint()
                time.sleep(0.001)
        finally:
            stopped.set()

    reply = TestClient(app).get("/")
    assert (reply.status_code, "limit of 0.2 seconds" in reply.text) == (422, True)
    assert stopped.wait(60)


def test_long_jobs_are_few_at_once_and_leave_searches_alone(client):
    refitting = {"like": 1, "metrics": {"color": "jaro"}}
    with limits.long_job(), limits.long_job():
        assert client.post("/api/top", json=refitting).status_code == 429
        assert client.post("/api/top", json={"like": 1, "weights": {"size": 1}}).status_code == 200
    assert client.post("/api/top", json=refitting).status_code == 200
