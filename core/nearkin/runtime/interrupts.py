"""Ctrl-C reaches only the main thread, and only between Python's steps. This lets it stop long work at once."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

T = TypeVar("T")

_NOTICEABLE_MICROSECONDS = 100_000
_worker = threading.local()


def checkpoint() -> None:
    """Stop here if nobody waits for this thread's work any more. Call it between slices of a long job."""
    if (abandoned := getattr(_worker, "abandoned", None)) and abandoned.is_set():
        raise CancelledError


def interruptibly(microseconds: float, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Call compiled code that cannot be sliced, releases the GIL, and takes about this long.

    A long call runs on a thread of its own. After Ctrl-C it ends there unheeded, and the caller is free at once.
    """
    if microseconds < _NOTICEABLE_MICROSECONDS or threading.current_thread() is not threading.main_thread():
        return function(*arguments, **options)
    with Pool(1) as pool:
        return result_of(pool.submit(lambda: function(*arguments, **options)))


def result_of(future: Future[T]) -> T:
    """Waits in short spells, since a signal that comes just before a wait begins does not end it."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_NOTICEABLE_MICROSECONDS / 1e6)
    return future.result()


class Pool:
    """Threads whose work is dropped on leaving `with`. Unlike a ThreadPoolExecutor's, they never delay an exit."""

    def __init__(self, threads: int) -> None:
        self._most, self._started = threads, 0
        self._calls: SimpleQueue[tuple[Future[Any], Callable[..., Any], tuple[Any, ...]] | None] = SimpleQueue()
        self._abandoned = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        for _thread in range(self._most):
            self._calls.put(None)

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        future: Future[T] = Future()
        if self._started < self._most:
            try:
                threading.Thread(target=self._serve, name="nearkin", daemon=True).start()
                self._started += 1
            except RuntimeError:  # A container or an rlimit allows no more threads.
                self._most = self._started
        if self._started:
            self._calls.put((future, function, arguments))
        else:
            future.set_result(function(*arguments))
        return future

    def _serve(self) -> None:
        _worker.abandoned = self._abandoned
        while call := self._calls.get():
            future, function, arguments = call
            try:
                checkpoint()
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)
