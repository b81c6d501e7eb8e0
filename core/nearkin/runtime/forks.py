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
            raise pickle.PicklingError(f"a {type(value).__name__} cannot be sent to it")
        return NotImplemented


class _StandIn:
    """A fresh Python process that starts at the first call, and ends with this one.

    It is not one of multiprocessing's, since the workers of its pools may have none.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Any = None

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        with self._lock:
            try:
                _Pickler(request := io.BytesIO()).dump((function, arguments))
                result, error = pickle.loads(self._exchange(request.getvalue()))
            except (OSError, EOFError, pickle.PickleError, AttributeError, TypeError) as cause:
                raise NearkinError(
                    f"Polars cannot run in a forked process, and another process could not do this for it ({cause}). "
                    "Do it before the fork, or start workers with 'spawn' or 'forkserver'."
                ) from None
        if error is not None:
            raise error
        return result

    def _exchange(self, request: bytes) -> Any:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-c", f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m.serve()"]
                + [str(folder) for folder in sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the caller to handle.
            )
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except BaseException:  # Or the next call would be given this one's answer.
            self._process.kill()
            self._process.wait()
            raise


def serve() -> None:
    """The stand-in's whole life: answer calls until the caller has gone."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_answer(pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


def _answer(request: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(request)
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        return pickle.dumps((None, error))


_locks: WeakSet[ForkSafeLock] = WeakSet()
_stand_in: _StandIn | None = None
_polars_has_run = False


def _before_fork() -> None:
    """Importing polars starts none of its workers. Where threads cannot be listed, assume that it has run."""
    global _polars_has_run
    if "polars" in sys.modules and not _polars_has_run:
        try:
            names = [(thread / "comm").read_text(errors="replace") for thread in Path("/proc/self/task").iterdir()]
            _polars_has_run = any(map(_POLARS_THREAD.match, names))
        except OSError:
            _polars_has_run = True


def _in_child() -> None:
    global _stand_in
    _stand_in = _StandIn() if _polars_has_run else None
    for lock in _locks:
        lock._free()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
