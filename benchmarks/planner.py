"""The planner's choice against every forced method, over a grid of stacks, weights, sizes and filters."""

import sys
import time
from itertools import product

import numpy as np

import nearkin as nk
from benchmarks.data import jittered, misspelt, names, real_table
from benchmarks.harness import duration, heading, note, report

K, SIZES, BATCH, SECONDS = 10, (500, 10_000, 100_000), 64, 0.01
METHODS = ("auto", "blocks", "shortlist", "cascade", "scan")
PLAIN = {"carat": "numeric", "depth": "numeric", "price": "numeric", "cut": "nominal", "color": "nominal"}
COSTLY = {"name": "levenshtein", "town": "jaro_winkler", "tags": "jaccard", "look": "cosine"}
STACKS = [
    (PLAIN, {}),
    *(
        (PLAIN | {field: COSTLY[field]}, {field: weight})
        for field in ("name", "tags", "look")
        for weight in (0.01, 1, 30)
    ),
    ({"name": "levenshtein"}, {}),
    ({"look": "cosine"}, {}),
    ({field: COSTLY[field] for field in ("name", "town", "tags")}, {}),
    (PLAIN | COSTLY, {}),
]
FILTERS = {"no filter": None, "a third": nk.col("lot") < 333, "one in a thousand": nk.col("lot") == 7}


def rows(size):
    rng = np.random.default_rng(size)
    family, people = rng.integers(size // 5, size=size), names(size // 5, rng)
    table = {name: cells.to_numpy() for name, cells in jittered(real_table("ggplot2", "diamonds"), size).items()}
    return table | {
        "name": [misspelt(people[each], rng) for each in family],
        "town": np.array(names(size // 10, rng))[rng.integers(size // 10, size=size)],
        "tags": np.char.add("t", (rng.zipf(1.3, (size, 5)) % 2000).astype(str)).tolist(),
        "look": rng.normal(size=(50, 32))[family % 50] + rng.normal(size=(size, 32)),
        "lot": rng.integers(1000, size=size),
    }


def seconds_per_call(search, calls, enough):
    """The mean over as many calls as fit, in the better of two passes. A first call slower than `enough` settles it."""
    answer, passes = list(search(0)), []
    for _ in range(2):
        start, made = time.perf_counter(), 0
        while made < calls and (not made or time.perf_counter() - start < min(enough, 1) * calls):
            search(made)
            made += 1
        passes.append((time.perf_counter() - start) / made)
        if passes[0] > enough:
            break
    return min(passes), answer


def race(index, batch, **options):
    """Each method's time per query. One that is far slower than the planner's choice alone is not tried on a batch."""
    times, answers = {}, []
    for method in batch or METHODS:

        def search(call, method=method):
            if batch:
                return index.top_k_many(of=range(BATCH), k=K, method=method, threads=1, **options)
            return index.top_k(call, K, method=method, **options)

        try:
            times[method], answer = seconds_per_call(search, 1 if batch else 8, 2 * min(times.values(), default=np.inf))
        except nk.NearkinError:
            continue
        answers.append(answer)
    assert all(answer == answers[0] for answer in answers)
    return times


def main(sizes=SIZES):
    heading(f"The planner over the best forced method, for one query and for a batch of {BATCH}")
    results = []
    nk.Stack(PLAIN).fit(rows(100)).top_k(0, method="blocks")  # Loading the kernels is no part of any figure.
    for size in sizes:
        table = rows(size)
        for fields, weights in STACKS:
            index = nk.Stack(fields, weights).fit(table)
            for _ in range(3):  # An index in use, whose searches so far have paid for its structures.
                index.top_k_many(of=range(min(50, 2_000_000 // size)), k=K)
            for (passing, where), batched in product(FILTERS.items(), (False, True)):
                if not batched:
                    times = race(index, None, where=where)
                else:
                    times = race(index, [m for m, seconds in times.items() if seconds < 6 * times["auto"]], where=where)
                forced = {method: seconds for method, seconds in times.items() if method != "auto"}
                if forced:
                    best = min(forced, key=forced.get)
                    stack = "+".join(
                        ["plain"] * ("cut" in fields) + [f"{f}*{weights.get(f, 1)}" for f in fields if f in COSTLY]
                    )
                    case = f"{size:,} rows, {stack}, {passing}, {'batch' if batched else 'one'}"
                    results.append((times["auto"] / forced[best], case, f"{duration(times['auto'])} against {best}"))
    for ratio, case, times in sorted(results, reverse=True)[:16]:
        note(case, f"{ratio:.2f}, {times}")
    note(f"the median of {len(results)} cases", f"{np.median([ratio for ratio, *_ in results]):.2f}")
    report("the worst", max(results)[0], at_most=2)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
