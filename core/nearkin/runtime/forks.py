"""What a forked child, such as a worker of gunicorn or multiprocessing, can and cannot do."""

import os
import sys

from nearkin.errors import NearkinError

_polars_lost_its_threads = False


def polars_is_safe() -> bool:
    """False where polars would wait for ever on threads that stayed behind in the parent."""
    return not _polars_lost_its_threads


def require_polars(what: str, remedy: str = "") -> None:
    """Call this before work that needs the threads of polars. `what` begins the error, as in "Reading a file"."""
    if _polars_lost_its_threads:
        raise NearkinError(
            f"{what} needs polars, which hangs in a process that was forked after polars was used. {remedy}"
            f"{' Or do' if remedy else 'Do'} this before the fork, or start workers with 'spawn' or 'forkserver'."
        )


def _in_child() -> None:
    global _polars_lost_its_threads
    _polars_lost_its_threads = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
