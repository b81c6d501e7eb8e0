"""Threads and memory stay within what a container or an rlimit allows."""

import os
import sys
import threading

import psutil
import pytest

import nearkin as nk
from nearkin.runtime import limits
from nearkin.runtime.workers import in_chunks, memory_budget, thread_count

MB = 1_000_000
V2 = {
    "cpu.max": "250000 100000",
    "memory.max": 100 * MB,
    "memory.current": 90 * MB,
    "memory.stat": f"anon {70 * MB}\nactive_file {5 * MB}\ninactive_file {15 * MB}",
}
V1_CPU = {"cpu.cfs_quota_us": 250000, "cpu.cfs_period_us": 100000}
V1_MEMORY = {
    "memory.limit_in_bytes": 100 * MB,
    "memory.usage_in_bytes": 90 * MB,
    "memory.stat": f"inactive_file 1\ntotal_inactive_file {20 * MB}",
}
V1_MEMBERSHIP = "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n1:name=systemd:/\n0::/"
CONTAINERS = {
    "v2": ("0::/", {".": V2}),
    "v2, set above": ("0::/pod/a", {"pod": V2, "pod/a": {"cpu.max": "max 100000", "memory.max": "max"}}),
    "v1": (V1_MEMBERSHIP, {"cpu,cpuacct": V1_CPU, "memory": V1_MEMORY}),
    "v1, seen from the host": (
        V1_MEMBERSHIP,
        {
            "cpu,cpuacct": {**V1_CPU, "cpu.cfs_quota_us": -1},
            "cpu,cpuacct/docker/a": V1_CPU,
            "memory": {"memory.limit_in_bytes": 9223372036854771712},
            "memory/docker/a": V1_MEMORY,
        },
    ),
}


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Lays out control groups, on a machine of 64 cores."""

    def forget():
        limits._groups.cache_clear()
        limits._cpu_quota.cache_clear()

    def enter(membership, groups):
        (tmp_path / "membership").write_text(membership)
        for group, files in groups.items():
            (tmp_path / group).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (tmp_path / group / name).write_text(f"{content}\n")
        forget()

    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    yield enter
    forget()


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_container_sets_the_threads_and_the_budget(kind, container):
    container(*CONTAINERS[kind])
    assert (thread_count(None), thread_count(8), memory_budget()) == (3, 8, 20 * MB)
    with pytest.raises(nk.NearkinError, match="32 MB of memory, and the budget is 20 MB"):
        nk.Stack({"x": "numeric"}).fit({"x": range(2000)}).matrix()


def test_with_no_limit_every_core_is_used(container):
    container("0::/", {".": {"cpu.max": "max 100000"}})
    assert thread_count(None) == 64


@pytest.mark.skipif(sys.platform != "linux", reason="other systems enforce these limits loosely")
@pytest.mark.parametrize(("name", "measure"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_an_rlimit_sets_the_budget(name, measure):
    process, kind = psutil.Process(), getattr(psutil, name)
    before = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), measure) + 300 * MB, before[1]))
    try:
        assert memory_budget() == pytest.approx(200 * MB, rel=0.4)
    finally:
        process.rlimit(kind, before)


@pytest.mark.parametrize("allowed", [0, 1])
def test_work_goes_on_with_as_many_threads_as_are_allowed(allowed, monkeypatch):
    start, started = threading.Thread.start, []

    def limited(thread):
        if len(started) == allowed:
            raise RuntimeError("can't start new thread")
        started.append(start(thread))

    monkeypatch.setattr(threading.Thread, "start", limited)
    assert list(in_chunks(lambda start, stop: (start, stop), 10, 2, threads=4)) == [0, 2, 4, 6, 8]
