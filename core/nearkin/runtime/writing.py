"""Files and folders that arrive whole or not at all: each is written under another name, and then renamed."""

import errno
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from nearkin.errors import NearkinError

_MOST_LINKS = 40
_DRAFT = ".nearkin-"


@contextmanager
def whole_file(path: str | PathLike[str], what: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well. `what` names it in an error.

    A link keeps pointing at it, and it keeps the old file's permissions. A pipe or a device cannot be replaced,
    so it is sent everything at the end.
    """
    with _explained(f"Cannot write {what} {path}"):
        target = _at_home(path)
        descriptor = _descriptor(target)
        if descriptor is not None or (target.exists() and not target.is_file()):
            content = io.BytesIO()
            yield content
            with target.open("wb") if descriptor is None else open(descriptor, "wb", closefd=False) as stream:
                stream.write(content.getbuffer())
            return
        with _draft(target.resolve()) as draft, draft.open("xb") as file:
            _copy_permissions(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())  # Or a power cut could leave the new name on an empty file.


@contextmanager
def whole_folder(path: str | PathLike[str]) -> Iterator[Path]:
    """A folder to fill, which becomes the new or empty folder `path` if the block ends well."""
    with _explained(f"Cannot write to {path}"):
        target = _at_home(path).resolve()
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise NearkinError(f"{path} exists already. Name a new or empty folder.")
        if os.path.ismount(target) or target == Path.cwd():
            raise NearkinError(f"{path} is in use, and cannot be replaced. Name a new folder inside it.")
        with _draft(target) as draft:
            draft.mkdir(parents=True)
            _copy_permissions(target, draft)
            yield draft
            for stump in draft.glob(f"{_DRAFT}*"):  # From a worker that was killed as it wrote.
                stump.unlink()
            if target.exists():
                target.rmdir()  # Windows renames nothing onto a folder.


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """A hidden name beside the target, since only a rename within one file system is atomic."""
    if target.exists() and not os.access(target, os.W_OK):  # A rename would not ask.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(_DRAFT + secrets.token_hex(8))
    try:
        yield draft
        draft.replace(target)
    except BaseException:
        with suppress(OSError):
            (shutil.rmtree if draft.is_dir() else os.unlink)(draft)
        raise


def _copy_permissions(target: Path, draft: Path) -> None:
    """As far as this user and this file system allow, and before there is any content to see."""
    if not target.exists():
        return
    old = target.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):
        shutil.copymode(target, draft)


def _at_home(path: str | PathLike[str]) -> Path:
    """`Path.expanduser` would raise on a name such as "~draft.toml", which is nobody's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for. Even if that is a plain file, it has to stay."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NearkinError(f"{failure}: {error.strerror or error}.") from None
