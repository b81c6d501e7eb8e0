"""Jaccard joins and top-k on sets with skewed item frequencies: exact against peers, and LSH against exact."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse
from SetSimilaritySearch import all_pairs

import nearkin as nk
from benchmarks.harness import CORES, Timed, duration, heading, note, report, timed

ROWS, ITEMS, THRESHOLD = 100_000, 50_000, 0.8
CHUNK, SAMPLED_CHUNKS = 100, 40
STACK = {"fields": {"items": {"metric": "jaccard"}}}


def skewed_sets(count: int, family: int, items: int = ITEMS, skew: float = 1.0) -> list[list[int]]:
    """Sets of about 20 items of Zipf frequencies. Each of a `family` has up to 30% of its items redrawn."""
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(1, items + 1) ** skew
    shape = (count, 32)
    draws = rng.choice(items, shape, p=weights / weights.sum())
    parents = np.arange(count) // family * family
    kept = rng.random(shape) > rng.uniform(0, 0.3, (count, 1))
    draws, lengths = np.where(kept, draws[parents], draws), rng.integers(14, 33, count)[parents]
    return [sorted(set(draws[row, : lengths[row]].tolist())) for row in rng.permutation(count)]


def pairs_of(matches: nk.Matches) -> set[tuple[int, int]]:
    return set(zip(matches.queries.tolist(), matches.ids.tolist(), strict=True))


def scipy_join(sets: list[list[int]], starts: range) -> Timed:
    """The pairs of some chunks with all later rows, and the time that all chunks would take at that rate."""
    began = time.perf_counter()
    sizes = np.array([len(items) for items in sets], np.int16)
    offsets = np.append(0, np.cumsum(sizes))
    matrix = sparse.csr_array((np.ones(offsets[-1], np.int16), np.concatenate(sets), offsets))
    built = time.perf_counter()

    def join_chunk(start: int) -> list[tuple[int, int]]:
        shared = (matrix[start:] @ matrix[start : start + CHUNK].T).tocsr()
        likely = np.flatnonzero(shared.data >= THRESHOLD * sizes.min())
        later, rows = np.searchsorted(shared.indptr, likely, "right") - 1 + start, shared.indices[likely] + start
        both = shared.data[likely]
        good = (both / (sizes[rows] + sizes[later] - both) >= THRESHOLD) & (later > rows)
        return list(zip(rows[good].tolist(), later[good].tolist(), strict=True))

    with ThreadPoolExecutor(CORES) as pool:
        pairs = {pair for chunk in pool.map(join_chunk, starts) for pair in chunk}
    return Timed(built - began + (time.perf_counter() - built) * len(sets) / CHUNK / len(starts), pairs)


def exact_join() -> None:
    sets = skewed_sets(ROWS, family=2)
    heading(f"Jaccard self-join at {THRESHOLD}, {ROWS:,} sets of {np.mean([len(s) for s in sets]):.1f} items")
    ours = timed(lambda: nk.Stack.from_dict(STACK).fit({"items": sets}).join(threshold=THRESHOLD), repeats=2)
    found = pairs_of(ours.answer)
    note(f"nearkin, with its fit and index ({len(found):,} pairs)", duration(ours.seconds))

    step = ROWS // SAMPLED_CHUNKS
    product = scipy_join(sets, range(step // 2, ROWS, step))
    assert product.answer == {(a, b) for a, b in found if 0 <= a % step - step // 2 < CHUNK}
    note(f"scipy.sparse product, from {SAMPLED_CHUNKS} of its {ROWS // CHUNK:,} chunks", duration(product.seconds))

    prefix = timed(lambda: list(all_pairs(sets, "jaccard", THRESHOLD)), repeats=1)
    theirs = {(int(b), int(a)) for a, b, _ in prefix.answer}
    assert theirs <= found
    note(f"SetSimilaritySearch, one thread ({len(theirs):,} pairs)", duration(prefix.seconds))
    report("times faster than the faster peer", min(product.seconds, prefix.seconds) / ours.seconds, at_least=3)


def approximate_search(items: int, skew: float) -> None:
    heading(f"recall=0.95 on {ROWS:,} sets in families of 20, of {items:,} items with skew {skew:g}; indexes built")
    sets = skewed_sets(ROWS + 2000, family=20, items=items, skew=skew)
    index, queries = nk.Stack.from_dict(STACK).fit({"items": sets[:ROWS]}), {"items": sets[ROWS:]}
    searches = {
        "join at 0.8": lambda **options: index.join(queries, threshold=0.8, **options),
        "join at 0.5": lambda **options: index.join(queries, threshold=0.5, **options),
        "top-10": lambda **options: index.top_k_many(queries, k=10, **options),
    }
    for name, search in searches.items():
        exact, approximate = timed(search, 2), timed(lambda search=search: search(recall=0.95), 2)
        true = pairs_of(exact.answer)
        note(f"{name}, 2,000 queries: exact", duration(exact.seconds))
        note(f"{name}, 2,000 queries: LSH", duration(approximate.seconds))
        report(f"{name}: recall", len(true & pairs_of(approximate.answer)) / len(true), at_least=0.95)


def main() -> None:
    exact_join()
    approximate_search(ITEMS, skew=1)
    approximate_search(500, skew=0)


if __name__ == "__main__":
    main()
