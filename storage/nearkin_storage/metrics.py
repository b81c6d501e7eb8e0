"""What a metric depends on beyond its own options: the metrics inside it, and local files."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from nearkin.contracts.component import LocalFile
from nearkin.contracts.errors import NearkinError, brief
from nearkin.contracts.metric import Metric
from nearkin.stack.field import marked_options


def metrics_within(metric: Metric) -> Iterator[Metric]:
    """The metric itself, then those in its options, such as a `base` or a `ground`."""
    yield metric
    for option in type(metric).model_fields:
        if isinstance(inner := getattr(metric, option), Metric):
            yield from metrics_within(inner)


def file_digests(metric: Metric) -> dict[str, str]:
    """A digest of each file that the metric reads, by its path."""
    paths = (
        getattr(owner, option) for owner in metrics_within(metric) for option, _ in marked_options(owner, LocalFile)
    )
    return {path: _file_digest(path) for path in paths}


def _file_digest(path: str) -> str:
    try:
        with Path(path).expanduser().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise NearkinError(f"Cannot read the file {brief(path)}: {error.strerror}.") from None
