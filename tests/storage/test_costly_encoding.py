"""An encoding that is worth its cache, such as an embedding model's."""

import numpy as np
import pytest

import nearkin as nk
from nearkin_storage.cache import signatures

TEXTS = [f"text {n}" for n in range(100)]


@pytest.fixture
def model():
    """A stack, the texts that it has encoded, and what to call before each batch."""
    seen, hooks = [], []

    class Embedding(nk.Distance):
        name = "embedding"
        costly_encoding = True

        def encode(self, values):
            for hook in hooks:
                hook()
            seen.extend(values)
            return np.array([float(text.split()[1]) for text in values])

        def measure_many(self, a, others):
            return abs(others - a)

    return nk.Stack({"text": Embedding(scale=1)}), seen, hooks


def test_progress_is_reported_with_or_without_a_database(model, db):
    for store in (None, db):
        reports = []
        model[0].fit({"text": TEXTS}, db=store, progress=lambda *told, reports=reports: reports.append(told))
        assert len(reports) > 1 and reports == sorted(reports) and reports[-1] == (100, 100)


def test_finished_batches_outlast_an_interruption(model, db):
    stack, seen, hooks = model

    def interrupt():
        if seen:
            raise KeyboardInterrupt

    hooks.append(interrupt)
    with pytest.raises(KeyboardInterrupt):
        stack.fit({"text": TEXTS}, db=db)
    hooks.clear()
    assert stack.fit({"text": TEXTS}, db=db).compare([0, 0], [1, 99]).scores.tolist() == [0.5, 0.01]
    assert seen == TEXTS


def test_batches_are_written_along_the_way_in_case_of_a_kill(model, db, monkeypatch):
    stack, seen, hooks = model
    monkeypatch.setattr(signatures, "_SECONDS_BETWEEN_WRITES", 0)
    db.upgrade()
    states = []
    hooks.append(lambda: states.append((sum(cached.entries for cached in db.cache_info()), len(seen))))
    stack.fit({"text": TEXTS}, db=db)
    assert len(states) > 1 and all(cached == encoded for cached, encoded in states)


def test_queries_read_the_cache_and_add_nothing(model, db):
    stack, seen, _ = model
    stack.fit({"text": TEXTS}, db=db)
    index = stack.fit({"text": TEXTS[:10]}, db=db)
    assert index.top_k({"text": "text 50"}, k=1).ids.tolist() == [9]
    assert index.top_k_many({"text": ["text 0", "text 500"]}, k=1).ids.tolist() == [0, 9]
    assert (seen, db.cache_info()[0].entries) == ([*TEXTS, "text 500"], 100)
