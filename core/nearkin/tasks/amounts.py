"""The number of each row, from a column's name or from a value per row, and a stack that cannot see it."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from nearkin.data.arrays import Floats
from nearkin.data.column import Column
from nearkin.data.intake import to_column
from nearkin.data.numerals import to_number
from nearkin.errors import NearkinError, NearkinWarning, brief
from nearkin.index.index import Index
from nearkin.stack.field import Field
from nearkin.stack.spec import StackSpec
from nearkin.tasks.space import Space

_LARGEST = 1e150
"""Squares of numbers up to this stay finite."""


def hidden_amounts(space: Space, values: Any) -> tuple[Space, Floats]:
    """The space with a weight of 0 for every field that reads the values, and the values, with NaN for a gap."""
    table, stack = space.index.corpus.table, space.index.stack
    amounts = read_amounts(table[values] if isinstance(values, str) else values, len(space))
    if isinstance(values, str):
        if (blind := _without(stack, [values])) is None:
            raise NearkinError(f"The stack compares nothing but {brief(values)}, which holds the values. Add fields.")
    else:
        read = dict.fromkeys(name for field in space.fields.values() for name in field.columns)
        equal = [name for name in read if _equals(table[name], amounts)]
        blind = _without(stack, equal)
        if equal:
            advice = "Add other fields." if blind is None else "It is left out."
            message = f"The stack compares the column {brief(equal[0])}, which equals the values. {advice}"
            warnings.warn(message, NearkinWarning, stacklevel=3)
    return replace(space, index=Index(blind or stack, space.index.corpus)), amounts


def read_amounts(cells: Any, size: int) -> Floats:
    column = to_column(cells).without_blanks()
    if len(column) != size:
        raise NearkinError(
            f"There are {len(column):,} values for {size:,} rows. "
            "Give one per row, in row order, with None where it is not known."
        )
    if not len(column.values):
        raise NearkinError("Every value is missing. Give a number for at least one row.")
    amounts = as_numbers(column)
    if (bad := column.present & ~(np.abs(amounts) <= _LARGEST)).any():
        row = int(bad.argmax())
        fault = "is not a number. For classes, use labels" if np.isnan(amounts[row]) else "is too large. Leave a gap"
        raise NearkinError(f"The value at position {row:,}, {brief(column[row])}, {fault}.")
    return amounts


def as_numbers(column: Column) -> Floats:
    """NaN for a gap, and for whatever is not a number."""
    values = column.values
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        values = np.array([_number(value) if values.dtype == object else None for value in values], float)
    numbers: Floats = np.append(values.astype(float), np.nan)[column.codes]
    return numbers


def _number(cell: Any) -> Any:
    if isinstance(cell, str):
        cell = to_number(cell)
    return max(min(cell, 1e300), -1e300) if isinstance(cell, Real | Decimal) else None


def _equals(column: Column, amounts: Floats) -> bool:
    """Whether the column has these values wherever they are known."""
    known = np.flatnonzero(~np.isnan(amounts))
    return all(np.array_equal(as_numbers(column.take(rows)), amounts[rows]) for rows in (known[:10], known))


def _without(stack: StackSpec, columns: Collection[str]) -> StackSpec | None:
    """The stack with no weight on these columns; None if it has weight on no others."""
    fields, weights = dict(stack.fields), dict(stack.weights)
    for name, field in stack.fields.items():
        if isinstance(field, Field):
            weights[name] *= not any(column in columns for column in field.columns)
        elif (inner := _without(field, columns)) is None:
            weights[name] = 0.0
        else:
            fields[name] = inner
    return type(stack)(fields, weights, stack.combiner, on_gap=stack.on_gap) if any(weights.values()) else None
