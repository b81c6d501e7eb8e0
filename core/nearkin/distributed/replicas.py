"""A copy of an index on every worker.

It is a worker plugin and not scattered data, because Dask hands plugins to workers that start or restart
later, and never drops a copy to save memory.
"""

import threading
import uuid
import weakref
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import Client, SchedulerPlugin, WorkerPlugin, get_worker

from nearkin.errors import NearkinError
from nearkin.segments.corpus import Corpus


@dataclass(frozen=True)
class Replica:
    """Stands for the corpus in a task. The copies last as long as the corpus and the client both do."""

    name: str

    @classmethod
    def of(cls, corpus: Corpus, client: Client) -> "Replica":
        def send() -> Replica:
            name = f"{_prefix(client.id)}{uuid.uuid4().hex}"
            client.register_plugin(_Sweeper())
            try:
                client.register_plugin(_Copy(corpus), name=name)
            except Exception as error:
                _withdraw(weakref.ref(client), name)
                raise NearkinError(f"The index cannot be sent to the workers: {error!r}") from error
            # The collector may run on Dask's own thread, where waiting for Dask would never end.
            later = threading.Thread(target=_withdraw, args=(weakref.ref(client), name), daemon=True)
            weakref.finalize(corpus, later.start).atexit = False
            return cls(name)

        return corpus.structure(("replica", client.id), send)

    def local(self) -> Corpus:
        corpus: Corpus = get_worker().plugins[self.name].corpus
        return corpus


class _Copy(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus


class _Sweeper(SchedulerPlugin):  # type: ignore[misc]
    """Frees the copies of a client that has gone, however it went."""

    name = "nearkin-sweeper"
    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in [name for name in scheduler.worker_plugins if name.startswith(_prefix(client))]:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def _prefix(client_id: str) -> str:
    return f"nearkin-{client_id}-"


def _withdraw(client_reference: Any, name: str) -> None:
    client = client_reference()
    if client is not None and client.status == "running":
        with suppress(Exception):  # If the client closes meanwhile, the sweeper does it.
            client.unregister_worker_plugin(name)
