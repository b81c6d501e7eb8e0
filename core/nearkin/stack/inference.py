"""Guesses a metric for each column, by asking every registered metric for its offer."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from nearkin.contracts.metric import Metric
from nearkin.contracts.suggestion import Suggestion
from nearkin.data.column import Column
from nearkin.data.table import Table, require_rows
from nearkin.errors import NearkinError, NearkinWarning, require_known
from nearkin.registry import installed

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key)|^(index|row|rowname|rownames|unnamed: 0|))$|[a-z]I[dD]$")
_CODE = re.compile(r"[\w#/:.-]*\d[\w#/:.-]*")
_NUMBER_OR_DATE = re.compile(
    r"\d\d?:\d\d.*|\d\d?/\d\d?/\d+|[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?|\d{4}-\d\d-\d\d([T ].*)?"
)
_FEWEST_ROWS_FOR_A_COUNTER = 4
_MOST_AGES, _MOST_YEARS = 120, 300
"""The longest runs of consecutive numbers that are taken for values."""
_YEARS = range(1000, 2200)


def infer_fields(table: Table, exclude: Sequence[str]) -> tuple[dict[str, Metric], dict[str, str]]:
    """The metric of each usable column, and for every column the reason that it has one or has none."""
    require_rows(table.size)
    require_known("column", exclude, table.columns)
    fields, reasons = {}, {}
    for name, column in table.columns.items():
        if name in exclude:
            continue
        if reason := _why_useless(name, column.distinct() if column.values.ndim == 1 else column):
            reasons[name] = reason
        elif (best := _best_offer(name, column)) is None:
            reasons[name] = "no installed metric offers to compare its values"
            warnings.warn(f"Column {name!r} is left out: {reasons[name]}.", NearkinWarning, stacklevel=3)
        else:
            fields[name], reasons[name] = best.metric, best.reason
            if best.warn:
                warnings.warn(f"Column {name!r}: {best.reason}.", NearkinWarning, stacklevel=3)
    if not fields:
        why = "".join(f" {name!r}: {reason}." for name, reason in reasons.items())
        raise NearkinError(f"No column is left to compare.{why} Write a stack that names the fields.")
    return fields, reasons


def _best_offer(name: str, column: Column) -> Suggestion | None:
    offers = []
    for entry in installed().metrics.entries:
        try:
            offers.append(entry.cls.suggest(name, column))
        except Exception as error:
            warnings.warn(f"{entry} failed on column {name!r}: {error!r}", NearkinWarning, stacklevel=4)
    return max(filter(None, offers), key=lambda offer: offer.strength, default=None)


def _why_useless(name: str, column: Column) -> str | None:
    values = column.values
    if all(isinstance(value, str) and not value.strip() for value in values):
        return "it is empty"
    if len(values) < max(2, column.present.sum()) or values.ndim != 1:
        return None
    if _ID_NAME.search(name) and (values.dtype.kind != "f" or not (values % 1).any()):
        return "it looks like an id, by its name and because no value repeats"
    if values.dtype.kind in "iu" and len(values) >= _FEWEST_ROWS_FOR_A_COUNTER and _counts_rows(column):
        return "it looks like an id, because it numbers the rows"
    coded = all(isinstance(value, str) and _CODE.fullmatch(value) for value in values)
    if coded and sum(bool(_NUMBER_OR_DATE.fullmatch(value)) for value in values) <= len(values) / 2:
        return "it looks like an id, because every row has a code of its own"
    return None


def _counts_rows(column: Column) -> bool:
    """Whether distinct, sorted integers count the rows: from 0 or 1 in order, or too neatly for chance."""
    first, last = int(column.values[0]), int(column.values[-1])
    in_order = first in (0, 1) and bool((np.diff(column.codes) == 1).all())
    too_neat = len(column.values) > (_MOST_YEARS if first in _YEARS else _MOST_AGES)
    return last - first == len(column.values) - 1 and (in_order or too_neat)
