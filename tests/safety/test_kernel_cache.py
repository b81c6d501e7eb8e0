"""Whatever state the cache of compiled kernels is in, they give their answers."""

import runpy
import shutil
import sys

import numba
import pytest

from tests.safety.test_writing import disk_with_room_for

SOURCE = """
from nearkin.kit import jit

@jit
def double(x):
    return 2 * x

@jit
def kernel(x):
    return double(x) + 1
"""


def zeroed_in_the_middle(content):
    start = len(content) // 8
    return content[:start] + bytes(256) + content[start + 256 :]


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernels.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "kernels.py"), run_name=__name__)["kernel"]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbi", lambda content: b""), ("nbc", lambda content: content[:100]), ("nbc", zeroed_in_the_middle)],
)
def test_a_damaged_cache_is_built_again(suffix, damage, fresh, tmp_path):
    assert fresh()(3) == 7
    for file in tmp_path.rglob(f"*.{suffix}"):
        file.write_bytes(damage(file.read_bytes()))
    kernels = [fresh() for _ in range(3)]
    assert [kernel(3) for kernel in kernels] == [7, 7, 7]
    assert not kernels[0].stats.cache_hits and kernels[2].stats.cache_hits


def test_a_full_disk(fresh):
    kernel = fresh()
    with disk_with_room_for(0):
        assert kernel(3) == 7


def test_a_cache_folder_that_can_be_neither_read_nor_written(fresh, tmp_path):
    kernel = fresh()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert kernel(3) == 7


def test_a_fault_in_the_kernel_is_still_reported(fresh):
    with pytest.raises(numba.TypingError):
        fresh()("three")


def test_a_change_to_a_helper_in_another_file(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    source = "from nearkin.kit import jit\nfrom stepping import step\n@jit\ndef kernel(x): return step(x)"
    (tmp_path / "kernels.py").write_text(source)
    for stride in (1, 20):
        (tmp_path / "stepping.py").write_text(
            f"from nearkin.kit import inlined\nstep = inlined(lambda x: x + {stride})"
        )
        assert runpy.run_path(str(tmp_path / "kernels.py"), run_name=__name__)["kernel"](3) == 3 + stride
        del sys.modules["stepping"]
