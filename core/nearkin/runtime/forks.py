"""Keeps a forked child, such as a worker of gunicorn or multiprocessing, from waiting on its parent's threads.

Polars starts its threads once, and a child has none of them. There it can still build, cast, gather and read a
series, but an expression, a query or a file's reader or writer waits for ever. Such work goes through `with_polars`.
"""

import io
import os
import pickle
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from nearkin.errors import NearkinError

T = TypeVar("T")

_POLARS_THREAD = re.compile(r"polars-\d|async-executor|tokio")


def after_fork(reset: Callable[[], object]) -> None:
    """Call `reset` in every forked child, to replace a pool or a count of threads that it does not have."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


class ForkSafeLock:
    """A reentrant lock that a child finds free, even if a thread that stayed behind was holding it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _free(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()


def with_polars(function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, run where polars has its threads: here, or in a process that a forked child starts.

    So the function must be importable by name, and what goes in and comes out must pickle. A frame of polars
    may come out, but cannot go in: pickling it takes those threads too.
    """
    return function(*arguments) if _stand_in is None else _stand_in.call(function, arguments)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if (polars := sys.modules.get("polars")) and isinstance(value, polars.DataFrame | polars.LazyFrame):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
