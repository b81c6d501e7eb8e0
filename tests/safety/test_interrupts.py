"""Ctrl-C is obeyed in the middle of one long pair."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import nearkin as nk

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal to a thread")

SERIES = np.arange(10_000.0)
CLOUD = [[point, 1] for point in np.random.default_rng(0).random((2000, 2)).tolist()]
LONG_PAIRS = {
    "dtw": ("nearkin_plugins.series.dtw_kernels.within", SERIES, SERIES[::-1]),
    "lcss": ("nearkin_plugins.series.lcss_kernels.common_lengths", SERIES, SERIES[::-1]),
    "levenshtein": ("rapidfuzz.process.cdist", "ab" * 50_000, "ba" * 50_000),
    "damerau": ("rapidfuzz.process.cdist", "ab" * 5_000, "ba" * 5_000),
    "emd": ("ot.emd", CLOUD[:1000], CLOUD[1000:]),
}


@pytest.mark.parametrize("name", LONG_PAIRS)
def test_the_caller_does_not_wait_for_compiled_code(name, monkeypatch):
    target, a, b = LONG_PAIRS[name]
    freed, outcome = threading.Event(), []

    def deaf(*arguments, **options):
        """Stands for compiled code: Ctrl-C comes while it runs, and cannot end it."""
        outcome.append(threading.current_thread() is threading.main_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        freed.wait(60)

    monkeypatch.setattr(target, deaf)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            nk.metric(name).measure(a, b)
    finally:
        freed.set()
        signal.signal(signal.SIGINT, handler)
    assert outcome == [False]


def test_a_program_ends_without_waiting_for_pairs_that_take_hours():
    code = """
import os, signal, threading, time, nearkin as nk
from rapidfuzz import process
signal.signal(signal.SIGINT, signal.default_int_handler)
cdist, first = process.cdist, threading.Lock()
def announced(*arguments, **options):
    if first.acquire(blocking=False):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    return cdist(*arguments, **options)
process.cdist = announced
texts = {"text": ["ab" * 500_000, "ba" * 500_000] * 10}
nk.Stack({"text": "damerau"}).fit(texts).matrix(threads=2)
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert run.returncode == -signal.SIGINT and run.stderr.endswith("KeyboardInterrupt\n")
