"""Reads tables from files."""

from os import PathLike
from typing import Any


def read(path: str | PathLike[str], **options: Any) -> Any:
    """The table in a CSV file."""
    import polars as pl

    return pl.read_csv(str(path), glob=False, infer_schema_length=None)
