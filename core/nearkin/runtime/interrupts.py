"""Lets Ctrl-C, which reaches only the main thread, stop the work of the others."""

import threading
from concurrent.futures import CancelledError

_worker = threading.local()


def stop_when(abandoned: threading.Event) -> None:
    """Make this thread's checkpoints heed an event."""
    _worker.abandoned = abandoned


def checkpoint() -> None:
    """Stop here if nobody waits for this thread's work any more. Call it between slices of a long job."""
    if (abandoned := getattr(_worker, "abandoned", None)) and abandoned.is_set():
        raise CancelledError
