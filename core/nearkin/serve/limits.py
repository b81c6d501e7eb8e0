"""How much one request may ask, and how its work is kept from holding up the others."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from threading import Semaphore
from typing import Any, TypeVar

from fastapi import HTTPException, Request

from nearkin.runtime.interrupts import Pool

T = TypeVar("T")

BODY_BYTES = 1_000_000
MATCHES = 1000
EXAMPLES = 100
FILTERS = 20
PAIRS = 10_000
CELL_LENGTH = 10_000
"""Characters in a typed value, or items in a list."""
SECONDS = 60
SECONDS_FOR_DUPLICATES = 600
REQUESTS_AT_ONCE = 64
LONG_JOBS_AT_ONCE = 2

_requests, _long_jobs = Semaphore(REQUESTS_AT_ONCE), Semaphore(LONG_JOBS_AT_ONCE)


def within(seconds: float = SECONDS) -> Callable[[Callable[..., T]], Callable[..., Awaitable[T]]]:
    """Run a route on a thread of its own, which stops at its next checkpoint once time is up or the client has left."""

    def decorate(route: Callable[..., T]) -> Callable[..., Awaitable[T]]:
        def counted(arguments: dict[str, Any]) -> T:
            with _place(_requests, f"{REQUESTS_AT_ONCE} requests"):
                return route(**arguments)

        @functools.wraps(route)
        async def run(request: Request, **arguments: Any) -> T:
            with Pool(1) as pool:
                work, left = asyncio.wrap_future(pool.submit(counted, arguments)), asyncio.create_task(_left(request))
                either: list[asyncio.Future[Any]] = [work, left]
                await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                left.cancel()
                if work.done():
                    return work.result()
                work.add_done_callback(lambda _: work.cancelled() or work.exception())  # Seen, so it is not logged.
            raise HTTPException(422, f"This takes more than the limit of {seconds:g} seconds for one request.")

        signature = inspect.signature(route)
        request = inspect.Parameter("request", inspect.Parameter.KEYWORD_ONLY, annotation=Request)
        run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), request])  # type: ignore[attr-defined]
        return run

    return decorate


@contextmanager
def long_job() -> Iterator[None]:
    """Around work that passes over the whole table, and so takes much memory."""
    with _place(_long_jobs, f"{LONG_JOBS_AT_ONCE} long jobs"):
        yield


@contextmanager
def _place(places: Semaphore, limit: str) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise HTTPException(429, f"The server is at its limit of {limit} at once. Try again.", {"Retry-After": "1"})
    try:
        yield
    finally:
        places.release()


async def _left(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
