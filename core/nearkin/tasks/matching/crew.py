"""Runs the heavy steps on threads, or on the workers of a Dask client."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from nearkin.distributed.software import checked_client
from nearkin.runtime.workers import in_chunks, thread_count
from nearkin.stack.spec import StackSpec

S = TypeVar("S")
P = TypeVar("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Crew:
    threads: int
    client: Any = None

    @classmethod
    def of(cls, threads: int | None, client: Any, stack: StackSpec) -> Self:
        if client is not None:
            checked_client(client, stack)
        return cls(thread_count(threads), client)

    @property
    def size(self) -> int:
        return self.threads if self.client is None else int(sum(self.client.nthreads().values()))

    def map(self, work: Callable[[S, P], T], shared: S, parts: Sequence[P]) -> list[T]:
        """`work(shared, part)` for each part. `shared` goes to each worker once."""
        if self.client is None:
            return list(in_chunks(lambda at, stop: (work(shared, parts[at]), stop), len(parts), 1, self.size))
        # In boxes, since Dask would take a tuple or a list apart.
        sent, *each = self.client.scatter([_Box(shared), *map(_Box, parts)], hash=False)
        results: list[T] = self.client.gather([self.client.submit(_run, work, sent, part, pure=False) for part in each])
        return results


@dataclass(frozen=True)
class _Box:
    content: Any


def _run(work: Callable[[Any, Any], T], shared: _Box, part: _Box) -> T:
    return work(shared.content, part.content)
