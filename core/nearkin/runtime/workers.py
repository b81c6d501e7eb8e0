"""Long work in chunks on several threads, and within a budget of memory."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from nearkin.errors import NearkinError, brief
from nearkin.runtime.forks import ForkSafeLock, after_fork
from nearkin.runtime.interrupts import Pool, result_of
from nearkin.runtime.limits import free_memory, usable_cores
from nearkin.runtime.progress import Progress as Progress
from nearkin.runtime.progress import reporter as reporter

T = TypeVar("T")

BYTES_NOT_WORTH_ASKING_FOR = 16_000_000


class _OneBlasThread:
    """Keeps BLAS from starting threads under ours. Its setting is process-wide, so the last one out restores it."""

    def __init__(self) -> None:
        self._lock, self._inside = ForkSafeLock(), 0
        after_fork(self._forget_threads)

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()

    def _forget_threads(self) -> None:
        if self._inside:
            self._inside = 0
            self._limit.restore_original_limits()

    @cached_property
    def _controller(self) -> ThreadpoolController:
        """A BLAS on OpenMP is left alone. Its setting is per thread, and another thread could not restore it."""
        found = ThreadpoolController()
        return found.select(
            filepath=[each["filepath"] for each in found.info() if each.get("threading_layer") != "openmp"]
        )


one_blas_thread = _OneBlasThread()


def thread_count(threads: int | None) -> int:
    if threads is None:
        return usable_cores()
    if not isinstance(threads, Integral) or threads < 1:
        raise NearkinError(f"`threads` is a whole number from 1 up, or None for all cores, not {brief(threads)}.")
    return int(threads)


def even_size(total: int, most: int, threads: int) -> int:
    """The size of chunks, up to `most`, at which every thread gets as many of them."""
    return -(-total // (threads * -(-total // (most * threads)))) if total else 1


def in_chunks(
    work: Callable[[int, int], tuple[T, int]], total: int, size: int, threads: int, progress: Progress = False
) -> Iterator[T]:
    """The results of `work(start, stop)` over `range(total)`, in order, with few of them held at once.

    `work` also returns where it stopped, which may be early to keep its result small.
    """

    def in_worker(start: int, stop: int) -> tuple[T, int]:
        with one_blas_thread:
            return work(start, stop)

    def finish(start: int, stop: int, run: Callable[[int, int], tuple[T, int]] = work) -> Iterator[T]:
        while start < stop:
            result, start = run(start, stop)
            report(start)
            yield result

    spans = ((start, min(start + size, total)) for start in range(0, total, size))
    with reporter(progress, total) as report:
        if threads == 1 or total <= size:
            for start, stop in spans:
                yield from finish(start, stop)
            return
        with Pool(threads) as pool:
            # With a chunk or less for each thread, this one takes the first, and does not sit waiting for a start.
            own = next(spans) if total <= size * threads else None
            running = deque((pool.submit(in_worker, *span), span[1]) for span in islice(spans, 2 * threads))
            yield from finish(*own, run=in_worker) if own else ()
            while running:
                future, stop = running.popleft()
                result, reached = result_of(future)
                if reached < stop:
                    running.appendleft((pool.submit(in_worker, reached, stop), stop))
                elif span := next(spans, None):
                    running.append((pool.submit(in_worker, *span), span[1]))
                report(reached)
                yield result


def in_parts(work: Callable[[slice], object], total: int, size: int, threads: int, progress: Progress = False) -> None:
    """`in_chunks`, for work that fills in its own part of some array."""
    deque(in_chunks(lambda start, stop: (work(slice(start, stop)), stop), total, size, threads, progress), maxlen=0)


def memory_budget(memory: int | None = None) -> int:
    """The bytes that one result may take: as given, or else two thirds of what is free."""
    if memory is None:
        return free_memory() * 2 // 3
    if not isinstance(memory, int | float) or not memory > 0:
        raise NearkinError(f"`memory` is a positive number of bytes, not {brief(memory)}.")
    return int(memory)


def require_memory(needed: float, what: str, advice: str, memory: int | None = None) -> None:
    """Refuse work whose result would not fit."""
    if memory is None and needed < BYTES_NOT_WORTH_ASKING_FOR:
        return
    if needed > (budget := memory_budget(memory)):
        raise NearkinError(f"{what} would take {_size(needed)} of memory, and the budget is {_size(budget)}. {advice}")


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.3g} MB"
