"""The one way that numba kernels are compiled."""

import gc
import logging
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_NOTICE = "nearkin is compiling its kernels, which takes some seconds. It keeps them for later runs."
_MICROSECONDS_TO_LOAD_NUMBA = 300_000
_done_without = 0.0
_kernels: set[Callable[..., Any]] = set()
_helping = {f"{__package__}.{name}" for name in ("bits", "borrowing", "lanes")}
"""The modules that have helpers."""
_uncached: list[Any] = []
"""Kernels that stand in for ones whose cache failed. Their machine code lasts only as long as they do."""


def jit(kernel: F) -> F:
    """Compile a kernel on its first call: cached on disk, and free of the GIL so that threads scale.

    This imports numba, which is slow, so keep kernels in a module that is imported only when needed.
    It is compiled again if its file changes, or one from which that imports a helper, or a module of helpers.
    """
    from numba import njit

    _watch_compiling()
    _kernels.add(kernel)
    try:
        dispatcher = njit(cache=True, **_OPTIONS)(kernel)
    except RuntimeError:  # No cache folder is writable.
        return cast(F, njit(**_OPTIONS)(kernel))
    if dispatcher is not kernel:  # It is where NUMBA_DISABLE_JIT is set.
        dispatcher.compile = partial(_compile_despite_the_cache, dispatcher, dispatcher.compile)
    return cast(F, dispatcher)


def kernels_pay(microseconds: float) -> bool:
    """Whether to use a kernel for work that takes so long without one. Both ways must give the same result.

    Numba is loaded once the process has done without it for as long as that takes, so a small job never waits for it.
    """
    global _done_without
    _done_without += microseconds
    return bool(_kernels) or _done_without >= _MICROSECONDS_TO_LOAD_NUMBA


def inlined(helper: F) -> F:
    """Compile a kernel's helper into its callers."""
    from numba import njit

    _helping.add(helper.__module__)
    return cast(F, njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(helper))


@cache
def _watch_compiling() -> None:
    """Say once why the program has stopped: to a person at a terminal or a notebook, and always to the log.

    Garbage is not collected meanwhile, which would take a tenth of the time. Numba compiles on one thread at a time.
    """
    from numba.core import event

    class Watcher(event.Listener):  # type: ignore[misc]
        said, paused_by = False, None

        def on_start(self, start: Any) -> None:
            if (kernel := start.data["dispatcher"].py_func) not in _kernels:
                return
            if gc.isenabled():
                self.paused_by = kernel
                gc.disable()
            if not self.said:
                self.said = True
                logging.getLogger("nearkin").info(_NOTICE)
                if sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
                    print(_NOTICE, file=sys.stderr, flush=True)

        def on_end(self, end: Any) -> None:
            if end.data["dispatcher"].py_func is self.paused_by:
                self.paused_by = None
                gc.enable()

    event.register("numba:compile", Watcher())


def _compile_despite_the_cache(dispatcher: Any, compile: Callable[[Any], Any], signature: Any) -> Any:
    """Numba raises whatever a full disk or a damaged file does, and would run damaged or outdated code."""
    from numba import njit
    from numba.core.errors import NumbaError

    if signature in dispatcher.overloads:
        return compile(signature)
    kernel = dispatcher.py_func
    files = partial(Path(dispatcher.stats.cache_path).glob, f"*.{kernel.__name__}-{kernel.__code__.co_firstlineno}.*")
    try:
        for code in [file for file in files() if file.suffix == ".nbc" and _is_spoilt(file, kernel)]:
            code.unlink()
        compiled = compile(signature)
        if dispatcher.stats.cache_misses[signature]:
            for code in [file for file in files() if file.suffix == ".nbc"]:
                code.with_suffix(".sum").write_bytes(_checksum(code, kernel))
        return compiled
    except NumbaError:
        raise
    except Exception:
        with suppress(OSError):  # The next process then starts afresh.
            for file in list(files()):
                file.unlink()
    if signature not in dispatcher.overloads:
        uncached = njit(**_OPTIONS)(kernel)
        _uncached.append(uncached)
        uncached.compile(signature)
        dispatcher.add_overload(*uncached.overloads.values())
    return compile(signature)


def _is_spoilt(code: Path, kernel: Callable[..., Any]) -> bool:
    recorded = code.with_suffix(".sum")
    return recorded.exists() and recorded.read_bytes() != _checksum(code, kernel)


def _checksum(code: Path, kernel: Callable[..., Any]) -> bytes:
    """Of machine code, and of the helpers that went into it, since numba looks at the kernel's own file alone."""
    named = kernel.__globals__.values()
    used = {each.__name__ if isinstance(each, ModuleType) else str(getattr(each, "__module__", "")) for each in named}
    sources = [Path(str(sys.modules[name].__file__)) for name in sorted(used & _helping - {kernel.__module__})]
    return b"".join(zlib.crc32(file.read_bytes()).to_bytes(4) for file in (code, *sources))
