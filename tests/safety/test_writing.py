"""Every file arrives whole or not at all."""

import os
import signal
import stat
import tomllib
from contextlib import contextmanager

import polars as pl
import pytest

import nearkin as nk
from nearkin import plots

resource = pytest.importorskip("resource")

SMALL = nk.Stack({"x": "numeric"})
LARGE = nk.Stack({f"field_{i}": "numeric" for i in range(100)})
WRITERS = {
    "stack.toml": LARGE.save,
    "stack.json": LARGE.save,
    "picture.svg": lambda path: plots.save(plots.weights(SMALL), path),
    "results": lambda path: SMALL.fit({"x": range(300)}).write_top_k(path, k=3),
}


@contextmanager
def disk_with_room_for(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_everything_as_it_was(name, tmp_path):
    WRITERS[name](tmp_path / name)
    before = contents(tmp_path)
    for path in [tmp_path / f"new-{name}", *[tmp_path / name] * (name != "results")]:
        with pytest.raises(nk.NearkinError, match="too large"), disk_with_room_for(1024):
            WRITERS[name](path)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_home_folder_is_understood(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    WRITERS[name](f"~/{name}")
    assert os.listdir() == ["home"] and os.listdir("home") == [name]  # noqa: PTH208


def test_links_and_permissions_are_kept(tmp_path):
    file, folder = tmp_path / "file.toml", tmp_path / "folder"
    file.touch(0o600)
    folder.mkdir(0o700)
    (tmp_path / "to_file.toml").symlink_to("file.toml")
    (tmp_path / "to_folder").symlink_to("folder")
    LARGE.save(tmp_path / "to_file.toml")
    WRITERS["results"](tmp_path / "to_folder")
    assert nk.Stack.load(file) == LARGE and len(pl.read_parquet(folder)) == 900
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, folder)] == [0o600, 0o700]


def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    SMALL.save(tmp_path / "stack.toml")
    assert (tmp_path / "stack.toml").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        SMALL.save(pipe)
        assert tomllib.load(reader)["fields"]["x"]["metric"] == "numeric"
    assert pipe.is_fifo()


def test_standard_output_goes_on_where_it_was_even_in_a_file(capfd):
    os.write(1, b"# before\n")
    SMALL.save("/dev/stdout")
    os.write(1, b"# after\n")
    written = capfd.readouterr().out
    assert written.startswith("# before\n") and written.endswith("# after\n")
    assert tomllib.loads(written)["fields"]["x"]["metric"] == "numeric"


def test_places_that_cannot_be_written_are_named(tmp_path, monkeypatch):
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in {"loop": "symbolic links", "nowhere/s.toml": "No such file", ".": "Is a directory"}.items():
        with pytest.raises(nk.NearkinError, match=cause):
            SMALL.save(tmp_path / name)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    with pytest.raises(nk.NearkinError, match="inside it"):
        WRITERS["results"](".")
