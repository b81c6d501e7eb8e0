"""How long work tells how far it has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

Progress: TypeAlias = bool | Callable[[int, int], None]
"""True for a bar on a terminal, or a function that is told how many items are done, and of how many."""

_SECONDS_BEFORE_A_BAR = 0.7

encoding_progress: ContextVar[Progress] = ContextVar("encoding_progress", default=False)


class ProgressBar:
    """A bar on a terminal's standard error. It shows inside `with`, once the work has proved long."""

    def __init__(self, activity: str) -> None:
        self._due = time.monotonic() + _SECONDS_BEFORE_A_BAR
        self._bar: Any = None
        if not sys.stderr.isatty():
            return
        from rich.console import Console

        if (console := Console(stderr=True)).is_interactive:
            from rich.progress import Progress

            self._bar = Progress(console=console, transient=True, redirect_stdout=False)
            self._task = self._bar.add_task(activity, total=None)

    def update(self, done: int, total: int) -> None:
        if self._bar:
            self._bar.update(self._task, completed=done, total=total)

    def __enter__(self) -> None:
        if self._bar:
            self._timer = threading.Timer(self._due - time.monotonic(), self._bar.start)
            self._timer.start()

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._timer.cancel()
            self._timer.join()
            self._bar.stop()


@contextmanager
def watching_encoding(progress: Progress) -> Iterator[None]:
    """Have each costly encoding inside `with` report its values, however deep in a fit it is."""
    token = encoding_progress.set(progress or encoding_progress.get())
    try:
        yield
    finally:
        encoding_progress.reset(token)


@contextmanager
def reporter(progress: Progress, total: int, activity: str = "Comparing") -> Iterator[Callable[[int], None]]:
    """A function to call with the number of items done."""
    if callable(progress):
        yield lambda done: progress(done, total)
    elif not progress:
        yield lambda done: None
    else:
        bar = ProgressBar(activity)
        with bar:
            yield lambda done: bar.update(done, total)
