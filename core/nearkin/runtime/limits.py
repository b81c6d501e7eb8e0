"""The cores and the memory that this process may use, which a container or an rlimit may set below the machine's."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_NO_LIMIT = 2**62
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
)
"""For cgroups v2 and v1: the limit, the use, and the lines of memory.stat for cached files, which give way."""


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, _cpu_quota())


def free_memory() -> int:
    """The bytes that this process can still take."""
    import psutil

    return max(0, min(psutil.virtual_memory().available, *_room_in_groups(), *_room_in_rlimits(), _NO_LIMIT))


@cache
def _cpu_quota() -> int:
    quotas = [_NO_LIMIT]
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # With no limit there is no file, or it says "max" or -1.
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas)


def _room_in_groups() -> Iterator[int]:
    for group in _groups("memory"):
        for limit_file, usage_file, cached in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                if (limit := int((group / limit_file).read_bytes())) < _NO_LIMIT:
                    used = int((group / usage_file).read_bytes())
                    yield limit - used + _sum_of_lines(group / "memory.stat", cached)


def _sum_of_lines(file: Path, names: tuple[str, ...]) -> int:
    lines = map(str.split, file.read_text().splitlines()) if file.exists() else ()
    return sum(int(count) for name, count in lines if name in names)


def _room_in_rlimits() -> Iterator[int]:
    if sys.platform != "win32":
        import resource

        import psutil

        for kind, measure in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), measure, 0)


@cache
def _groups(controller: str) -> list[Path]:
    """The folders of this process's control group and of those above it, each of which may set a limit.

    A container often sees its own group as the top one, and then the longer paths do not exist.
    """
    folders = []
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                folders += [_GROUPS / controllers / part for part in (own, *own.parents)]
    return [folder for folder in folders if folder.is_dir()]
