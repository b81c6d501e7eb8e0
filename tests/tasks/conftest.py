import numpy as np
import pytest

import nearkin as nk


@pytest.fixture
def blobs():
    """Makes a table of three clumps in x and y, with a colour that means nothing. No two distances tie."""

    def make(size=60, seed=0, spread=0.6):
        random = np.random.default_rng(seed)
        kind = np.arange(size) % 3
        x, y = (np.array([[0, 0], [6, 0], [0, 6]])[kind] + spread * random.normal(size=(size, 2))).T
        return {"x": x, "y": y, "color": random.choice(["red", "blue"], size), "kind": kind}

    return make


@pytest.fixture
def plane():
    return nk.Stack({"x": "numeric", "y": "numeric"})


@pytest.fixture
def mixed():
    return nk.Stack({"x": "numeric", "y": "numeric", "color": "nominal"}, weights={"color": 0.3})


@pytest.fixture
def lopsided():
    """An asymmetric stack, and its index of four rows."""
    table = {"a": {"b": 0.9, "c": 0.1, "d": 0.0}, "b": {"a": 0.2, "c": 0.3, "d": 0.15}}
    table |= {"c": {"a": 0.25, "b": 0.05, "d": 0.4}, "d": {"a": 0.12, "b": 0.1, "c": 0.7}}
    return nk.Stack({"v": {"metric": "lookup", "table": table}}).fit({"v": list("abcd")})


@pytest.fixture
def bridged():
    """Two tight groups, and a last row that has only the field on which they agree, so scores 1 with all."""
    table = {"x": [0, 1, 2, 98, 99, 100, None], "y": [0, 2, 1, 99, 98, 100, None], "shop": ["a"] * 7}
    return nk.Stack({"x": "numeric", "y": "numeric", "shop": "nominal"}).fit(table)
