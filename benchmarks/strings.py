"""Levenshtein search and joins on made-up names, against RapidFuzz's fastest calls."""

from collections.abc import Callable

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

import nearkin as nk
from benchmarks.harness import Timed, duration, heading, note, report, timed

K = 10
THRESHOLD = 0.8
SCORER = Levenshtein.normalized_similarity
LETTERS = list("abcdefghijklmnopqrstuvwxyz")
SYLLABLES = [
    onset + vowel + coda
    for onset in ["", *"bcdfghjklmnprstvw", "ch", "st", "br"]
    for vowel in "aeiou"
    for coda in ["", "", "", "n", "r", "l", "s"]
]


def names(count: int, rng: np.random.Generator) -> list[str]:
    """Distinct names, in which some first and last names are much commoner than others."""

    def drawn(vocabulary: int) -> np.ndarray:
        words = np.array(["".join(rng.choice(SYLLABLES, rng.integers(2, 4))) for _ in range(vocabulary)], object)
        return words[(vocabulary * rng.random(2 * count) ** 2).astype(int)]

    return list(dict.fromkeys(drawn(3_000) + " " + drawn(20_000)))[:count]


def misspelt(name: str, rng: np.random.Generator) -> str:
    at = rng.integers(len(name))
    return name[:at] + rng.choice(LETTERS) + name[at + rng.integers(2) :]


def fitted(choices: list[str]) -> nk.Index:
    return nk.Stack({"name": nk.metric("levenshtein")}).fit({"name": choices})


def by_extract(queries: list[str], choices: list[str]) -> np.ndarray:
    return np.array([[hit[1] for hit in process.extract(q, choices, scorer=SCORER, limit=K)] for q in queries])


def by_cdist(queries: list[str], choices: list[str]) -> np.ndarray:
    scores = process.cdist(queries, choices, scorer=SCORER, workers=-1)
    scores.partition(-K)
    return np.sort(scores[:, -K:])[:, ::-1]


def compare(ours: Timed, peers: dict[str, Callable[[], np.ndarray]], count: int) -> None:
    note("nearkin, a query", duration(ours.seconds / count))
    fastest = np.inf
    for name, peer in peers.items():
        theirs = timed(peer, repeats=2)
        np.testing.assert_allclose(ours.answer, theirs.answer, atol=1e-6)
        note(f"rapidfuzz {name}, a query", duration(theirs.seconds / count))
        fastest = min(fastest, theirs.seconds)
    report("times the speed of the fastest", fastest / ours.seconds, at_least=0.8)


def search(choices: list[str], queries: list[str]) -> None:
    heading(f"Levenshtein top-{K} on {len(choices):,} names, one query at a time")
    fit = timed(lambda: fitted(choices), repeats=1)
    index, few = fit.answer, queries[:10]
    note("nearkin, fit", duration(fit.seconds))
    note("nearkin, first query, which builds the index", duration(timed(lambda: index.top_k(0), repeats=1).seconds))
    peers = {
        "extract": lambda: by_extract(few, choices),
        "cdist": lambda: np.concatenate([by_cdist([query], choices) for query in few]),
    }
    compare(timed(lambda: [index.top_k({"name": query}, K).scores for query in few]), peers, len(few))

    heading(f"The same, in a batch of {len(queries)}")
    ours = timed(lambda: index.top_k_many({"name": queries}, K).scores.reshape(-1, K))
    compare(ours, {"cdist": lambda: by_cdist(queries, choices)}, len(queries))


def join(choices: list[str]) -> None:
    def by_blocks() -> set[tuple[int, int]]:
        pairs = set()
        for start in range(0, len(choices), 1024):
            rest = choices[start:]
            scores = process.cdist(
                rest[:1024], rest, scorer=SCORER, score_cutoff=THRESHOLD - 1e-6, dtype=np.uint8, workers=-1
            )
            pairs |= {(a, b) for a, b in (np.argwhere(scores) + start).tolist() if a < b}
        return pairs

    heading(f"Levenshtein self-join at {THRESHOLD} on {len(choices):,} names")
    ours, theirs = timed(lambda: fitted(choices).join(threshold=THRESHOLD), repeats=1), timed(by_blocks, repeats=1)
    assert set(zip(ours.answer.queries.tolist(), ours.answer.ids.tolist(), strict=True)) == theirs.answer
    note(f"nearkin, fit and join ({len(theirs.answer):,} pairs)", duration(ours.seconds))
    note("rapidfuzz cdist with a cut-off, on half of the matrix", duration(theirs.seconds))
    note("times faster", f"{theirs.seconds / ours.seconds:.3g}")


def main() -> None:
    rng = np.random.default_rng(0)
    choices = names(1_000_000, rng)
    search(choices, [misspelt(name, rng) for name in choices[:: len(choices) // 256][:256]])
    join(choices[:50_000])
