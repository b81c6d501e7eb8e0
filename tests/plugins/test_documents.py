import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import CountVectorizer

import nearkin as nk
from nearkin.metrics import Tfidf, WordMover
from nearkin.testing import check_metric
from nearkin_plugins.documents.vectors import _scan
from tests.samples.documents import TEXTS, VECTORS

SENTENCES = st.lists(st.sampled_from(sorted(VECTORS)), min_size=1, max_size=6)


def fitted(metric, cells):
    return nk.Stack({"x": metric}).fit({"x": cells})


def write_vectors(path, vectors=VECTORS, header=""):
    path.write_text(header + "".join(f"{word} {' '.join(map(str, point))} \n" for word, point in vectors.items()))
    return path


@pytest.mark.parametrize("metric", [Tfidf(tokens="trigrams", form="tanimoto"), Tfidf(idf=False)], ids=repr)
def test_conforms_with_other_options(metric):
    check_metric(metric, TEXTS)


@pytest.mark.parametrize("form", ["cosine", "tanimoto"])
@pytest.mark.parametrize("tokens", ["words", "trigrams"])
@pytest.mark.parametrize(("damping", "idf"), [("log", True), ("sqrt", True), ("none", True), ("log", False)])
def test_tfidf_agrees_with_dense_weights_from_scikit_learn_counts(damping, idf, tokens, form):
    rng = np.random.default_rng(0)
    words = ["a", "ab", "abc", "né", "東京", "𝔞𝔟", "x1", "unseen", "novel"]
    rows = [" ".join(rng.choice(words[:-2], rng.integers(1, 8))) for _ in range(20)]
    rows, queries = rows + rows[:5], [" ".join(rng.choice(words, 5)) for _ in range(8)]
    counter = CountVectorizer(
        **{"analyzer": str.split} if tokens == "words" else {"analyzer": "char", "ngram_range": (3, 3)}
    )
    counts = counter.fit_transform([f" {text} " for text in rows + queries]).toarray()
    weights = {"log": np.log(1 + counts), "sqrt": counts**0.5, "none": counts}[damping]
    if idf:
        weights = weights * np.log(len(rows) / np.maximum((counts[: len(rows)] > 0).sum(axis=0), 1))
    y, x = np.split(weights, [len(rows)])
    xy, xx, yy = x @ y.T, (x * x).sum(axis=1)[:, None], (y * y).sum(axis=1)
    index = fitted(Tfidf(damping=damping, idf=idf, tokens=tokens, form=form), rows)
    expected = xy / np.sqrt(xx * yy) if form == "cosine" else xy / (xx + yy - xy)
    np.testing.assert_allclose(index.matrix({"x": queries}), expected, atol=1e-11)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("STRASSE, cafe\u0301!", "Straße café", 1),
        ("vitamin a", "vitamin c", 0.5),
        ("कमल", "कमला", 0),
        (1984, "1984", 1),
        ("love ❤\ufe0f", "sun ☀\ufe0f", 0),
        ("?!", "?!", np.nan),
    ],
)
def test_what_a_word_is(a, b, expected):
    np.testing.assert_allclose(Tfidf().similarity(a, b), expected)


def test_texts_of_words_that_every_row_has():
    assert fitted(Tfidf(), ["the end", "The end", "the very end"]).matrix().tolist() == [
        [1, 1, 0],
        [1, 1, 0],
        [0, 0, 1],
    ]
    assert fitted(Tfidf(), ["alone"]).top_k({"x": "alone"}).scores.tolist() == [1]


def test_several_columns_with_gaps_are_one_text():
    stack = nk.Stack.from_dict({"fields": {"x": {"metric": "tfidf", "columns": ["title", "year"]}}})
    index = stack.fit({"title": ["Blade Runner", "Blade", None, None], "year": [1982, None, 1982, None]})
    joined = fitted(Tfidf(), ["Blade Runner 1982", "Blade", "1982", None])
    np.testing.assert_array_equal(index.matrix(), joined.matrix())
    assert index.top_k({"title": "blade"}, k=1).ids.tolist() == [1]


def test_a_cell_that_is_no_text_names_its_row():
    with pytest.raises(nk.NearkinError, match="'x', row 1"):
        fitted(Tfidf(), ["text", {"a": 1}])


def test_long_text_is_inferred():
    table = {"x": [f"{text} on a long summer day" for text in TEXTS], "name": ["Ann Lee", "Bo Chan", "Cy Dee"] * 4}
    table["unspaced"] = ["猫は庭で昼寝をしています。" * times for times in range(1, 13)]
    fields = nk.Stack.infer(table).to_dict()["fields"]
    assert fields["unspaced"]["tokens"] == "trigrams"
    assert fields["x"]["metric"] == "tfidf" != fields["name"]["metric"]


def test_a_small_table_needs_neither_numba_nor_scipy():
    code = (
        "import sys, nearkin as nk; nk.Stack.infer({'t': ['a b c d e f', 'a b c x y z'], 's': [['a'], ['b']]})"
        ".fit({'t': ['a b', 'a c'], 's': [['a'], ['b']]}).top_k(0); print({'numba', 'scipy'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b"set()"


@given(SENTENCES, SENTENCES)
def test_word_mover_agrees_with_an_assignment_of_equal_pieces(a, b):
    x, y = (np.array([VECTORS[word] for word in words]) for words in (a * len(b), b * len(a)))
    costs = np.linalg.norm(x[:, None] - y, axis=2)
    expected, mover = costs[linear_sum_assignment(costs)].mean(), WordMover(vectors=VECTORS)
    assert mover.measure(" ".join(a), " ".join(b)) == pytest.approx(expected, abs=1e-12)
    assert mover.measure(a, b) == mover.measure(b, a)
    assert (mover.measure(a, b) == 0) == (Counter(a * len(b)) == Counter(b * len(a)))


def test_words_without_a_vector_drop_out():
    mover = WordMover(vectors=VECTORS)
    assert mover.measure("the zebra and the cat", "cat") == 0
    assert np.isnan(mover.similarity("the zebra", "cat"))


def test_a_query_may_use_words_that_no_fitted_text_has(tmp_path):
    index = fitted(WordMover(vectors=write_vectors(tmp_path / "v.txt")), ["rain", "dog bites", "cat naps"])
    assert index.top_k({"x": "kitten sleeps"}, k=3).ids.tolist() == [2, 1, 0]


def test_the_folded_spelling_of_a_word_wins():
    mover = WordMover(vectors={"Apple": [9], "apple": np.array([1]), "Paris": [4]})
    assert mover.measure("Apple", "paris") == 3


@pytest.mark.parametrize("shift", [0, 1e9])
def test_bounds_change_no_answer_and_skip_most_rows(shift):
    rng = np.random.default_rng(0)
    vectors = {f"w{number}": (rng.integers(4, size=3) + shift).tolist() for number in range(30)}
    index = fitted(WordMover(vectors=vectors), [" ".join(rng.choice(list(vectors), 3)) for _ in range(120)])
    for row in range(6):
        scanned = index.top_k(row, 5, method="scan")
        for search in ({}, {"threshold": scanned.scores[-1]}):
            found = index.top_k(row, 5, method="cascade", **search)
            assert (found.ids.tolist(), found.scores.tolist()) == (scanned.ids.tolist(), scanned.scores.tolist())
    assert sum(stage.rows for stage in index.plan(0, 5, method="cascade").stages if stage.step == "score") < 60


@pytest.mark.parametrize("header", ["", "9 3\n", "\ufeff"], ids=["glove", "word2vec", "marked"])
def test_a_file_gives_what_its_mapping_does(tmp_path, header):
    from_file = fitted(WordMover(vectors=write_vectors(tmp_path / "v.txt", header=header)), TEXTS)
    np.testing.assert_allclose(from_file.matrix(), fitted(WordMover(vectors=VECTORS), TEXTS).matrix(), atol=1e-11)


@pytest.mark.parametrize(
    ("content", "clue"),
    [
        (None, "no file"),
        (b"", "no word vectors"),
        (b"2 2\ncat \x80\xff\n\xff\xfe \x00", "word2vec or GloVe text"),
        (b"Dear reader\n", "finite numbers"),
        (b"cat 1 2\ndog 3\n", "'dog' is not followed by 2"),
        (b"cat 1 2\ndog 3 nan\n", "'dog' is not followed by 2"),
    ],
)
def test_bad_files_are_named(tmp_path, content, clue):
    if content is not None:
        (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(nk.NearkinError, match=clue) as raised:
        fitted(WordMover(vectors=tmp_path / "v.txt"), ["cat", "dog"])
    assert "v.txt" in str(raised.value)


@pytest.mark.parametrize("vectors", [{}, {"a": []}, {"a": [1], "b": [1, 2]}, {"a": [np.nan]}, {"a": ["x"]}])
def test_bad_mappings_are_refused(vectors):
    with pytest.raises(nk.NearkinError, match="'vectors'"):
        WordMover(vectors=vectors)


def test_a_changed_file_is_refused(tmp_path):
    path = write_vectors(tmp_path / "v.txt")
    mover = WordMover(vectors=path).fit(["cat", "dog"])
    assert mover.measure("cat", "cat") == 0
    write_vectors(path, {**VECTORS, "cat": [7, 7, 7]})
    for stale in (mover, mover.with_stats(mover.stats)):
        with pytest.raises(nk.NearkinError, match="changed since the fit"):
            stale.measure("cat", "rain")


def test_a_stack_fits_again_after_its_file_changes(tmp_path):
    path = write_vectors(tmp_path / "v.txt", {"cat": [0], "dog": [1]})
    stack = nk.Stack({"x": WordMover(vectors=path, scale=1)})
    assert stack.fit({"x": ["cat", "dog"]}).similarity(0, 1) == 0.5
    write_vectors(path, {"emu": [8], "cat": [0], "dog": [3]})
    assert stack.fit({"x": ["cat", "dog"]}).similarity(0, 1) == 0.25


def test_a_touched_file_is_still_read(tmp_path):
    path = write_vectors(tmp_path / "v.txt")
    mover = WordMover(vectors=path).fit(["cat", "dog"])
    assert mover.measure("cat", "cat") == 0
    os.utime(path, (0, 0))
    assert mover.measure("sun", "rain") == pytest.approx(3.5**0.5)


def test_texts_past_the_limit_are_refused():
    vectors = {f"w{number}": [number] for number in range(2001)}
    with pytest.raises(nk.NearkinError, match="limit"):
        WordMover(vectors=vectors).measure(list(vectors), list(vectors))


def test_a_stored_index_scores_the_same(tmp_path):
    fields = {"tfidf": {}, "word_mover": {"vectors": dict(reversed(VECTORS.items()))}}
    spec = {name: {"metric": name, "column": "x", **options} for name, options in fields.items()}
    spec["file"] = {"metric": "word_mover", "column": "x", "vectors": str(write_vectors(tmp_path / "v.txt"))}
    index, query = nk.Stack.from_dict({"fields": spec}).fit({"x": TEXTS[:4]}), {"x": "A puppy sleeps in the rain"}
    nk.connect(tmp_path / "team.db").save_index("texts", index)
    _scan.cache_clear()
    loaded = nk.connect(tmp_path / "team.db").load_index("texts", allow_files=True)
    assert loaded.top_k(query).scores.tolist() == index.top_k(query).scores.tolist()
