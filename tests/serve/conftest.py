from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import nearkin as nk
from nearkin.serve import create_app


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples" / "data"


@pytest.fixture
def index():
    """Small enough to score by hand: `size` spans 100, and has twice the weight of `color`."""
    table = {
        "id": [1, 2, 3, 4, 5],
        "name": ["Crème Brûlée", "=cmd()", "Creme", "<b>Tart</b> 2", "Pie"],
        "color": ["Red", "Red", "Blue", "Blue", None],
        "size": [0, 40, 10, 100, 20],
        "tags": [["a", "b"], ["sweet"], ["a"], [], ["b"]],
    }
    return nk.Stack({"color": "nominal", "size": "numeric"}, weights={"size": 2}, on_gap=0.25).fit(table, id="id")


@pytest.fixture
def serve():
    return lambda index, **options: TestClient(create_app(index, **options), base_url="http://localhost:8765")


@pytest.fixture
def client(serve, index):
    return serve(index)
