import socket

import pytest
from fastapi.testclient import TestClient

import nearkin as nk
from nearkin.cli.app import main
from nearkin.serve import Listener


@pytest.fixture
def start(monkeypatch, tmp_path, capsys):
    """Runs the command up to where it would wait for requests. Gives what it said, its address and a client."""
    monkeypatch.chdir(tmp_path)
    for name in ("NEARKIN_DB", "NEARKIN_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        started = []
        monkeypatch.setattr(Listener, "run", lambda self, app: started.extend([self.socket.getsockname()[0], app]))
        with pytest.raises(SystemExit):
            main(["serve", "--port", "0", *map(str, arguments)])
        address, app = started or (None, None)
        return capsys.readouterr().err, address, app and TestClient(app, base_url="http://localhost")

    return run


def test_by_default_it_is_on_loopback_with_no_token(start, examples):
    said, address, client = start(examples / "cars.csv", "--id", "car")
    assert address == "127.0.0.1"
    assert said.startswith("Serving 12 rows of cars.csv at http://127.0.0.1:")
    assert len(client.post("/api/top", json={"like": 3}).json()["matches"]) == 10


def test_another_name_gets_a_token(start, examples):
    said, _, client = start(examples / "cars.csv", "--allow-host", "team.example")
    token = said.strip().partition("#token=")[2]
    assert client.get("/api/about").status_code == 401
    assert client.get("/api/about", headers={"authorization": f"Bearer {token}"}).status_code == 200


def test_another_address_gets_a_token_and_a_warning(start, examples, monkeypatch):
    monkeypatch.setattr("nearkin.serve.listening.is_loopback", lambda address: False)
    said, _, client = start(examples / "cars.csv", "--token", "sesame")
    assert "Other machines can reach it" in said
    assert "sesame" not in said
    assert "#token=" in start(examples / "cars.csv")[0]
    assert client.get("/api/about").status_code == 401


def test_a_saved_index(start, index):
    nk.connect("team.db").save_index("pies", index)
    *_, client = start("--db", "team.db", "--index", "pies")
    about = client.get("/api/about").json()
    assert (about["title"], about["can_save"], [c["name"] for c in about["columns"]]) == (
        "pies",
        False,
        ["color", "size"],
    )
    assert client.post("/api/top", json={"like": 1, "metrics": {"color": "jaro"}}).json()["matches"][0]["id"] == 2


def test_a_database_is_made_only_with_leave_to_save(start, examples):
    assert "There is no database" in start(examples / "cars.csv", "--db", "new.db")[0]
    *_, client = start(examples / "cars.csv", "--db", "new.db", "--allow-save")
    assert client.get("/api/stacks").json() == []


def test_a_busy_port(start, examples):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        said, *_ = start(examples / "cars.csv", "--port", busy.getsockname()[1])
    assert said.startswith("Error: Cannot listen on '127.0.0.1'")
