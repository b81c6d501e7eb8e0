from datetime import timedelta
from typing import Annotated

import numpy as np
import pytest

import nearkin as nk
from nearkin.kit import AnyMetric, Bundle, LocalFile, Ragged, each, objects
from tests.samples import SAMPLES

pytestmark = pytest.mark.filterwarnings("error::nearkin.NearkinWarning")

WORDS = [f"word {number}" for number in range(1000)]
computed = []


class Letters(nk.Metric):
    """Notes each value that it encodes."""

    name = "letters"
    costly_encoding = True
    copies: int = 1
    base: AnyMetric | None = None
    file: Annotated[str | None, LocalFile()] = None

    def learn(self, column):
        return {"longest": max(map(len, column.values))}

    def encode(self, values):
        computed.extend(values)
        letters = Ragged.of(each(self._letters, values), np.uint8)
        return Bundle(letters=letters, share=letters.lengths / self.stats["longest"])

    def _letters(self, word):
        if "!" in word:
            raise nk.NearkinError("No shouting.")
        return np.tile(list(word.encode()), self.copies)


class Spread(nk.Metric):
    name = "spread"
    costly_learning = True

    def learn(self, column):
        computed.append(len(column))
        return {"mean": float(np.mean(list(column))), "large": np.random.default_rng(0).random(300_000)}


def fit(db, words=WORDS, metric=None):
    """The values that a fit had to encode. Its encodings must spell the words."""
    computed.clear()
    metric = metric or Letters()
    (field,) = nk.Stack({"word": metric}).fit({"word": words}, db=db).corpus.fields
    assert [bytes(field.value(row).letters).decode() for row in range(len(words))] == [w * metric.copies for w in words]
    return list(computed)


def test_only_changed_values_are_encoded_again(db, url):
    assert fit(db) == WORDS
    assert fit(nk.connect(url), WORDS[::-1]) == []
    changed = [word.upper() if number % 100 == 0 else word for number, word in enumerate(WORDS)]
    assert fit(db, changed) == changed[::100]
    assert fit(db, changed + WORDS) == fit(db, WORDS[-1:]) == []


def test_whatever_could_change_an_encoding_changes_its_key(db, monkeypatch, tmp_path):
    class Other(Letters):
        pass

    words, file = WORDS[:3], tmp_path / "alphabet"
    file.write_text("abc")
    metrics = [Letters(), Other(), Letters(copies=2), Letters(base="nominal"), Letters(file=str(file))]
    assert [fit(db, words, metric) for metric in metrics] == [words] * 5
    assert [fit(db, words, metric) for metric in metrics] == [[]] * 5

    assert fit(db, [*words, "a new longest"]) == [*words, "a new longest"]
    file.write_text("abd")
    assert fit(db, words, metrics[4]) == words
    monkeypatch.setattr(type(nk.metric("nominal")), "version", 99)
    assert fit(db, words, metrics[3]) == words
    monkeypatch.setattr(Letters, "version", 2)
    assert fit(db, words) == words


def test_many_segments_and_values_larger_than_a_chunk(db, sql):
    assert fit(db, metric=Letters(copies=200)) == WORDS
    assert sql("SELECT count(*) FROM nearkin_cache")[0][0] > 3
    assert fit(db, WORDS[::7], Letters(copies=200)) == []
    assert [fit(db, WORDS[:2], Letters(copies=400_000)) for _ in range(2)] == [WORDS[:2], []]
    assert sql("SELECT max(length(data)) FROM nearkin_cache") == [(2**20,)]


def test_added_rows_go_through_the_cache(db):
    index = nk.Stack({"word": Letters()}).fit({"word": WORDS[-2:]}, db=db)
    index.add({"word": ["new"]})
    assert fit(db, ["new", *WORDS[-2:]]) == []


def test_a_distance_shares_its_signatures_between_add_and_fit():
    class Length(nk.Distance):
        name = "length"
        costly_encoding = True

        def encode(self, values):
            computed.extend(values)
            return np.array([len(value) for value in values], float)

        def measure_many(self, a, others):
            return abs(others - a)

    db, stack = nk.connect(":memory:"), nk.Stack({"word": Length()})
    computed.clear()
    stack.fit({"word": ["a", "bb"]}, db=db).add({"word": ["bb", "cccc"]})
    stack.fit({"word": ["a", "cccc"]}, db=db)
    assert computed == ["a", "bb", "cccc"]


def test_statistics_are_cached_for_a_whole_column(db):
    def mean(cells):
        stats = nk.Stack({"x": Spread()}).fit({"x": cells}, db=db).corpus.fields[0].metric.stats
        assert np.array_equal(stats["large"], np.random.default_rng(0).random(300_000))
        return stats["mean"]

    computed.clear()
    assert [mean([1, 2, 6]), mean([6, None, 1, 2]), mean([1, 1, 2, 6]), mean([1, 2, 6, 6])] == [3, 3, 2.5, 3.75]
    assert computed == [3, 4, 4]


@pytest.mark.parametrize(
    "damage",
    [
        "data = substr(data, 1, 200)",
        "data = value_keys",
        "value_keys = substr(value_keys, 1, 17)",
        "checksum = 0",
        "part = 1",
    ],
)
def test_a_damaged_entry_is_computed_again_and_replaced(db, sql, damage):
    fit(db)
    sql(f"UPDATE nearkin_cache SET {damage}")
    assert fit(db) == WORDS
    assert fit(db) == []
    assert [entry.entries for entry in db.cache_info()] == [1000]


def test_an_error_names_its_row_when_other_rows_are_cached(db):
    fit(db, ["aa", "bb"])
    with pytest.raises(nk.NearkinError, match="Field 'word', row 3: No shouting"):
        fit(db, ["aa", "bb", "cc", "d!", "e!", "f!"])


def test_values_or_encodings_that_cannot_be_stored_only_warn(db):
    class Opaque(nk.Metric):
        name = "opaque"
        costly_encoding = True

        def encode(self, values):
            return objects([slice(value) for value in values])

        def measure_many(self, a, others):
            return [float(a == b) for b in others]

    for cells in (["a", "a", "b"], [len, len, abs]):
        with pytest.warns(nk.NearkinWarning, match="'opaque' is not being cached: a value of type"):
            assert nk.Stack({"x": Opaque()}).fit({"x": cells}, db=db).matrix()[0].tolist() == [1, 1, 0]


def test_cheap_metrics_never_touch_the_database(tmp_path):
    nk.Stack({"a": "nominal", "b": "numeric"}).fit({"a": ["x"], "b": [1]}, db=nk.connect(tmp_path / "team.db"))
    assert not list(tmp_path.iterdir())


def test_the_cache_can_be_inspected_and_pruned(db, sql):
    db.save_stack("kept", nk.Stack({"a": "flag"}))
    fit(db)
    sql("UPDATE nearkin_cache SET saved_at = '2001-01-01 00:00:00.000000'")
    fit(db, WORDS[:20], Letters(copies=2))
    nk.Stack({"x": Spread()}).fit({"x": [1]}, db=db)
    fit(db, WORDS[:30], Letters(copies=3))
    newest, spread, middle, oldest = info = db.cache_info()
    assert [(entry.metric, entry.content, entry.entries) for entry in info] == [
        ("letters", "signatures", 30),
        ("spread", "statistics", 1),
        ("letters", "signatures", 20),
        ("letters", "signatures", 1000),
    ]
    assert spread.bytes == pytest.approx(8 * 300_000, abs=500)

    assert db.prune_cache(metric="spread", older_than=timedelta(days=1)) == 0
    assert db.prune_cache(older_than=timedelta(days=1)) == oldest.bytes
    assert db.prune_cache(metric="letters", keep_bytes=newest.bytes) == middle.bytes
    assert db.cache_info() == [newest, spread]
    assert db.prune_cache() == newest.bytes + spread.bytes
    assert db.cache_info() == [] and len(db.list_saved()) == 1
    for bad in ({"keep_bytes": -1}, {"older_than": 3}):
        with pytest.raises(nk.NearkinError, match="not negative"):
            db.prune_cache(**bad)


COSTLY = [
    name
    for name, (options, _) in SAMPLES.items()
    if (metric := nk.metric(name, **options)).costly_encoding or metric.costly_learning
]


@pytest.mark.parametrize("name", COSTLY)
def test_every_costly_metric_scores_the_same_through_the_cache(name, monkeypatch):
    db = nk.connect(":memory:")
    options, cells = SAMPLES[name]
    metric = nk.metric(name, **options)
    stack = nk.Stack({"x": metric})
    expected = stack.fit({"x": cells}).matrix()
    stack.fit({"x": cells[::2]}, db=db)
    np.testing.assert_array_equal(stack.fit({"x": cells}, db=db).matrix(), expected)

    for method in ["encode"] * metric.costly_encoding + ["learn"] * metric.costly_learning:
        monkeypatch.setattr(type(metric), method, lambda *_: pytest.fail("this was not cached"))
    np.testing.assert_array_equal(stack.fit({"x": cells}, db=db).matrix(), expected)
