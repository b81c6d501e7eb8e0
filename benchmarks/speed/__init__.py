"""Every metric and task, through every interface, beside the fastest other way to get the same answer.

    python -m benchmarks.speed                      everything
    python -m benchmarks.speed cosine 'tfidf*/large/batch' tasks
    python -m benchmarks.speed --aside              on other inputs than the code was tuned on

A race is named CASE/SIZE/WAY. A pattern is the start of such a name, with wildcards, or the name of a file here.
"""

import sys
import warnings
from fnmatch import fnmatch
from importlib import import_module

import nearkin as nk
from benchmarks import data
from benchmarks.harness import heading

FAMILIES = [
    "plain",
    "mixed",
    "vectors",
    "strings",
    "records",
    "sparse",
    "series",
    "transport",
    "graphs",
    "tasks",
    "interfaces",
]


def races(patterns, scale):
    nk.Stack({"x": "numeric"}).fit({"x": range(100)}).top_k(0, method="blocks")  # Loading numba is in no figure.
    for family in FAMILIES:

        def wanted(name, family=family):
            return not patterns or family in patterns or any(fnmatch(f"{name}/", f"{p}/*") for p in patterns)

        for case in import_module(f"benchmarks.speed.{family}").CASES:
            yield from case.races(wanted, scale)


def main(patterns=()):
    results, aside = [], "--aside" in patterns
    patterns = [pattern for pattern in patterns if pattern != "--aside"]
    data.SEED, scale = (7, 0.8) if aside else (0, 1)
    with warnings.catch_warnings(action="ignore", category=nk.NearkinWarning):
        for result in races(patterns, scale):
            results.append(result)
            print(result, file=sys.stderr, flush=True)
    if not results:
        sys.exit("No race has such a name. They are named like cosine/large/batch.")
    heading("The peer's time over nearkin's, worst first")
    print(*sorted(results, key=lambda result: result.ratio), sep="\n")
    print(f"\n{sum(result.ratio >= result.target for result in results)} of {len(results)} reach their targets.")
