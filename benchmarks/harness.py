"""Timing, peak memory, and one way to report a figure against its target."""

import gc
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil

CORES = os.cpu_count() or 1


class Timed(NamedTuple):
    seconds: float
    answer: Any


def timed(work: Callable[[], Any], repeats: int = 3) -> Timed:
    """The best of several runs, and the last run's answer. The first run also absorbs any compiling."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        best = min(best, time.perf_counter() - start)
    return Timed(best, answer)


def added_memory(work: Callable[[], Any]) -> tuple[int, Any]:
    """How many bytes `work` adds to this process's resident memory at its peak, and its answer."""
    gc.collect()
    process, finished = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.001):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        answer = work()
    finally:
        finished.set()
        watcher.join()
    return max(peak, process.memory_info().rss) - before, answer


def public_data(name: str) -> Path | None:
    """A public data set under NEARKIN_DATA, or None, with a note, if it is not there."""
    path = Path(os.environ.get("NEARKIN_DATA", Path(__file__).parents[2] / "shared" / "data")) / name
    if path.exists():
        return path
    print(f"  skipped: {name} is not in the folder that NEARKIN_DATA names", flush=True)
    return None


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} us"


def note(what: str, figure: str) -> None:
    print(f"  {what:<56}{figure:>14}", flush=True)


def report(what: str, figure: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    """A figure, its target, and whether it is met."""
    met = (at_least is None or figure >= at_least) and (at_most is None or figure <= at_most)
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"  {what:<56}{figure:>14.4g}   {target}: {'met' if met else 'SHORT'}", flush=True)
