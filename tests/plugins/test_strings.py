from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import distance, process

import nearkin as nk
from nearkin.kit import objects, to_column
from nearkin.testing import check_metric
from tests.samples.strings import NAMES, ROUTES, SAMPLES

TEXTS = st.text("abcé\0😀", max_size=9)
COSTS = st.sampled_from([1, 2, 0.5, 0.1, 0.3, 1 / 3, np.pi, 0.9999999, 1e-4, 250])
RNG = np.random.default_rng(0)
WORDS = [*("".join(RNG.choice(list("abcde"), RNG.integers(9))) for _ in range(300)), None, "zzz"]
METRICS = [*(nk.metric(name) for name in SAMPLES), nk.metric("levenshtein", insert=0.3, delete=2, substitute=1.1)]


def edit_cost(a, b, insert=1, delete=1, substitute=1, swaps=False):
    @cache
    def cost(i, j):
        if not i or not j:
            return i * delete + j * insert
        ways = [cost(i - 1, j) + delete, cost(i, j - 1) + insert]
        ways.append(cost(i - 1, j - 1) + (0 if a[i - 1] == b[j - 1] else substitute))
        crossings = [(p, q) for p in range(i - 1) for q in range(j - 1) if (a[p], b[q]) == (b[j - 1], a[i - 1])]
        return min(ways + [cost(p, q) + (i - p - 2) + (j - q - 2) + 1 for p, q in crossings if swaps])

    return cost(len(a), len(b))


def jaro(a, b):
    reach, taken, matched = max(max(len(a), len(b)) // 2 - 1, 0), [], []
    for i, symbol in enumerate(a):
        if free := [j for j in range(len(b)) if abs(i - j) <= reach and b[j] == symbol and j not in taken]:
            taken.append(free[0])
            matched.append(symbol)
    if not (m := len(taken)):
        return float(len(a) == len(b) == 0)
    swapped = sum(symbol != b[j] for symbol, j in zip(matched, sorted(taken), strict=True)) // 2
    return (m / len(a) + m / len(b) + (m - swapped) / m) / 3


def textbook(a, b):
    """Each metric's measure and similarity."""
    longer = max(len(a), len(b))
    indel, plain = edit_cost(a, b, substitute=2), jaro(a, b)
    common = (len(a) + len(b) - indel) // 2
    prefix = max(n for n in range(min(4, len(a), len(b)) + 1) if a[:n] == b[:n])
    winkler = plain + (plain > 0.7) * prefix * 0.1 * (1 - plain)
    distances = {
        "levenshtein": edit_cost(a, b),
        "damerau": edit_cost(a, b, swaps=True),
        "hamming": longer - sum(x == y for x, y in zip(a, b, strict=False)),
    }
    return {name: (edits, 1 - edits / max(longer, 1)) for name, edits in distances.items()} | {
        "indel": (indel, 1 - indel / max(len(a) + len(b), 1)),
        "lcs": (common, common / longer if longer else 1),
        "jaro": (plain, plain),
        "jaro_winkler": (winkler, winkler),
    }


def assert_textbook(a, b):
    for name, expected in textbook(a, b).items():
        metric = nk.metric(name)
        assert (metric.measure(a, b), metric.similarity(a, b)) == pytest.approx(expected), name


@given(TEXTS, TEXTS)
def test_text_follows_the_definitions(a, b):
    assert_textbook(a, b)


@given(*[st.lists(st.sampled_from(["go", "to", "bed", "g", "", "\0"]), max_size=8)] * 2)
def test_tokens_follow_the_definitions(a, b):
    assert_textbook(a, b)


@given(TEXTS, TEXTS, COSTS, COSTS, COSTS)
def test_levenshtein_takes_any_costs(a, b, insert, delete, substitute):
    metric = nk.metric("levenshtein", insert=insert, delete=delete, substitute=substitute)
    cost, largest = (edit_cost(*pair, insert, delete, substitute) for pair in [(a, b), ("x" * len(a), "y" * len(b))])
    assert metric.measure(a, b) == pytest.approx(cost, rel=1e-9, abs=1e-9)
    assert metric.similarity(a, b) == pytest.approx(1 - cost / largest if largest else 1, abs=1e-6)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_kernel_for_short_texts_agrees_with_rapidfuzz(name):
    """Few letters make many swaps. Some texts are too long for the kernel, and some have letters that others lack."""
    rng, metric = np.random.default_rng(0), nk.metric(name)
    alphabets = rng.choice(["ab", "abc", "abcdé", "abcя\0"], 300)
    texts = ["".join(rng.choice(objects(alphabet), rng.integers(rng.choice([6, 12, 36])))) for alphabet in alphabets]
    encoded, scorer = metric.encode(objects(texts)), getattr(distance, metric.scorer).normalized_similarity
    expected = process.cdist(texts, texts, scorer=scorer, dtype=np.float64)
    np.testing.assert_allclose(metric.candidate_index(encoded).table(encoded), expected, 0, 1e-15)
    few = metric.candidate_index(encoded[np.flatnonzero(alphabets == "ab")])
    np.testing.assert_allclose(few.table(encoded), expected[:, alphabets == "ab"], 0, 1e-15)


def test_a_prohibitive_substitution_is_an_insertion_and_a_deletion():
    assert nk.metric("levenshtein", substitute=1e300).measure("cat", "cut") == 2


@pytest.mark.parametrize("options", [{"insert": 0}, {"delete": -1}, {"substitute": np.inf}, {"insert": 1e-13}])
def test_bad_costs_are_refused(options):
    with pytest.raises(nk.NearkinError, match="levenshtein"):
        nk.metric("levenshtein", **options)


def test_text_is_a_list_of_its_characters():
    assert nk.metric("levenshtein").measure("abc", ["a", "b", "cd"]) == 1


def test_fold_ignores_case_and_outer_spaces_and_makes_blanks_missing():
    plain, folded = nk.metric("levenshtein"), nk.metric("levenshtein", fold=True)
    assert (plain.measure("Anna ", "anna"), folded.measure("Anna ", "anna")) == (2, 0)
    assert folded.measure("STRASSE", "straße") == folded.measure(["Go "], ["go"]) == 0
    assert plain.measure("", "abc") == 3
    assert np.isnan(folded.similarity(" ", " "))


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_large_integer_tokens_stay_apart(frame):
    big = 2**62
    index = nk.Stack({"path": nk.metric("hamming")}).fit(frame({"path": [[big, -1], [big + 1, -1], [big, -2], None]}))
    np.testing.assert_array_equal(index.matrix()[0], [1, 0.5, 0.5, np.nan])


def test_numbers_read_the_same_however_they_are_stored():
    hamming = nk.metric("hamming")
    assert hamming.measure(np.array([1, 2, 200], np.uint8), [1.0, "2", 200]) == hamming.measure(1234.0, "1234") == 0


def test_several_columns_are_one_sequence():
    stack = nk.Stack.from_dict({"fields": {"name": {"metric": "damerau", "columns": ["first", "last"]}}})
    assert stack.fit({"first": ["Lee", "Kim"], "last": ["Kim", "Lee"]}).similarity(0, 1) == 0.5


@pytest.mark.parametrize(
    ("cell", "cause"), [({"a", "b"}, "no order"), (["a", None], "position 1"), ([["a"]], "single value")]
)
def test_a_bad_cell_is_named(cell, cause):
    with pytest.raises(nk.NearkinError, match=f"'route', row 1: .*{cause}"):
        nk.Stack({"route": nk.metric("lcs")}).fit({"route": [["a"], cell]})


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_claims_hold(metric):
    check_metric(metric, [*NAMES[:7], *ROUTES[:3], "", [], "ab" * 32, "ba" * 33, "a" * 270, "a" * 260 + "b"])


@pytest.mark.parametrize("tokens", [False, True])
@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_fast_paths_equal_the_scan(metric, tokens):
    cells = [word and [letter * 2 for letter in word] for word in WORDS] if tokens else WORDS
    index = nk.Stack({"word": metric}).fit({"word": cells})
    queries, allowed = {"word": cells[-12:]}, np.arange(len(cells)) % 2 == 0
    searches = [
        lambda method: index.top_k_many(queries, k=7, method=method),
        lambda method: index.top_k_many(queries, k=3, where=allowed, method=method),
        lambda method: index.join(queries, threshold=0.5, method=method),
        lambda method: index.join(queries, threshold=0.75, method=method),
    ]
    for search in searches:
        expected = search("scan")
        assert len(expected.ids)
        for found in map(search, ["cascade", "shortlist"]):
            np.testing.assert_array_equal(found.ids, expected.ids)
            np.testing.assert_array_equal(found.scores, expected.scores)


@pytest.mark.parametrize("k", [3, 40])
def test_the_best_carry_over_from_one_strip_of_a_table_to_the_next(k, monkeypatch):
    monkeypatch.setattr("nearkin.contracts.tables._CELLS_IN_THE_CACHE", 64 * 50)
    index = nk.Stack({"word": "levenshtein"}).fit({"word": WORDS})
    scan, found = (index.top_k_many({"word": WORDS[:70]}, k, method=way, threads=1) for way in ("scan", "shortlist"))
    assert (found.ids.tolist(), found.scores.tolist()) == (scan.ids.tolist(), scan.scores.tolist())


def test_the_index_reaches_every_part_of_a_large_group():
    codes = [f"{number:05}" for number in range(10_000)]
    index = nk.Stack({"code": nk.metric("hamming")}).fit({"code": codes})
    expected = [row for row, code in enumerate(codes) if sum(map(str.__eq__, code, "08191")) == 4]
    for method in ("cascade", "shortlist"):
        assert index.top_k(8191, k=100, threshold=0.8, method=method).ids.tolist() == expected


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (["Ann Lee", "Anne Lee", "Bo Chen", "Ann Lee", "Cy Diaz", "Di Roy", None], "levenshtein"),
        ([f"{a}{b}na" for a in "BCDFGHJKLMNPRSTV" for b in "aeiouylrwhnmktz"] * 4, "levenshtein"),
        (["CA", "WA", "NY", "NV", "TX", "CA", "QLD"], "nominal"),
        (["red", "blue", "red", "green", "blue", "red"], "nominal"),
        (["1.5", "2.5", "7", "9", "11", "4"], "numeric"),
    ],
)
def test_infer_picks_spelling_for_names_alone(cells, name):
    field = nk.Stack.infer({"value": cells}).to_dict()["fields"]["value"]
    assert (field["metric"], field.get("fold", False)) == (name, name == "levenshtein")


@pytest.mark.parametrize("fold", [False, True])
@pytest.mark.parametrize("missing", [[], ["É", "", 1]])
@pytest.mark.parametrize("ignore", [[], ["accents"], ["spaces"], ["accents", "punctuation"], ["non_digits"]], ids=str)
def test_a_column_is_cleaned_as_its_cells_are(fold, missing, ignore):
    rng, pieces = np.random.default_rng(0), [*"aE1. \n-'ÉßΣ’\u0301\u2003ø한", "1.1"]
    metric = nk.metric("levenshtein", fold=fold, missing=missing, ignore=ignore)
    cells = ["".join(pieces[at] for at in rng.integers(len(pieces), size=rng.integers(5))) for _ in range(400)]
    for some in (cells, [*cells[:20], "a \0 b"]):
        column = to_column(some)
        assert list(metric.read(column)) == [None if cell is None else metric.parse(cell) for cell in column]
