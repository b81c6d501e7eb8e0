"""The local files that a metric reads, whose content is as much a part of it as its options."""

import hashlib
from pathlib import Path

from nearkin import Metric, NearkinError
from nearkin.kit import LocalFile, brief
from nearkin.stack.field import marked_options, nested_metrics


def file_digests(metric: Metric) -> dict[str, str]:
    """A digest of each file that the metric reads, by its path."""
    paths = (
        getattr(owner, option) for owner in nested_metrics(metric) for option, _ in marked_options(owner, LocalFile)
    )
    return {path: _file_digest(path) for path in paths}


def _file_digest(path: str) -> str:
    try:
        with Path(path).expanduser().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise NearkinError(f"Cannot read the file {brief(path)}: {error.strerror}.") from None
