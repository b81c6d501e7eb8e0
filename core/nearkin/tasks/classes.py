"""The class of each row, from a column's name or from a label per row."""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.data.arrays import Array, Ints, Mask
from nearkin.data.cells import label
from nearkin.data.column import MISSING, Column
from nearkin.data.intake import to_column
from nearkin.errors import NearkinError, NearkinWarning, brief
from nearkin.tasks.space import Space


class Classes(NamedTuple):
    """Row `i` is of the class `names[codes[i]]`, or has no label where its code is -1."""

    names: Array
    codes: Ints

    @classmethod
    def of(cls, space: Space, labels: Any, exact: bool = False) -> Self:
        """Classes to learn from: there are at least two, and the stack does not see them."""
        classes = cls.read(space, labels, exact)
        if len(classes.names) < 2:
            held = f"Every label is {brief(classes.names[0])}" if len(classes.names) else "Every label is missing"
            raise NearkinError(f"{held}, and more than one class is needed. Give labels of two or more.")
        _check_unseen(space, classes, labels if isinstance(labels, str) else None)
        return classes

    @classmethod
    def read(cls, space: Space, labels: Any, exact: bool = False) -> Self:
        """Classes in sorted order, where their names have one. A blank is no label.

        Letter case and surrounding spaces make no other class unless `exact`.
        """
        column = space.index.corpus.table[labels] if isinstance(labels, str) else to_column(labels)
        if len(column) != len(space):
            raise NearkinError(
                f"There are {len(column):,} labels for {len(space):,} rows. "
                "Give one per row, in row order, with None where it is not known."
            )
        values = column.values
        if values.ndim != 1 or (values.dtype == object and any(type(v).__hash__ is None for v in values)):
            raise NearkinError(f"A label is a single value, such as a number or text, not {brief(values[0])}.")
        if values.dtype == object:
            column = column.keep(np.array([not isinstance(v, str) or bool(v.strip()) for v in values], bool))
            column = column if exact else _with_one_spelling(column)
        column = column.distinct()
        order = np.arange(len(column.values))
        with suppress(TypeError):
            order = np.argsort(column.values, kind="stable")
        return cls(column.values[order], np.append(np.argsort(order), MISSING)[column.codes])

    @property
    def known(self) -> Mask:
        return self.codes > MISSING

    def labels(self, codes: Ints) -> Array:
        """The names of these classes, and None for -1."""
        if (codes > MISSING).all():
            return self.names[codes]
        labels: Array = np.append(self.names.astype(object), np.array([None]))[codes]
        return labels


def _with_one_spelling(column: Column) -> Column:
    """Labels that differ in letter case or surrounding spaces alone, all spelt as the commonest is."""
    names = [value for value in column.values[np.argsort(-column.counts, kind="stable")] if isinstance(value, str)]
    usual = {label(name): name for name in reversed(names)}
    if other := next((name for name in names if usual[label(name)] != name), None):
        message = f"{brief(other)} counts as the class {brief(usual[label(other)])}. To keep them apart, rename one."
        warnings.warn(message, NearkinWarning, stacklevel=5)
    return to_column(list(column.map(lambda value: usual[label(value)] if isinstance(value, str) else value)))


def _check_unseen(space: Space, classes: Classes, name: str | None) -> None:
    """A stack that compares the labels themselves looks perfect on these rows, and is of no use on others."""
    table, labels = space.index.corpus.table, Column(*classes)
    for field in space.fields.values():
        advice = f"Leave it out of the stack, or give the field {brief(field.name)} a weight of 0."
        if name in field.columns:
            raise NearkinError(f"The stack compares the column {brief(name)}, which holds the labels. {advice}")
        for column in field.columns:
            if table[column].values.ndim == 1 and all(map(_same, table[column], labels)):
                message = f"The stack compares the column {brief(column)}, which equals the labels. {advice}"
                warnings.warn(message, NearkinWarning, stacklevel=4)


def _same(cell: Any, name: Any) -> bool:
    return type(cell) is type(name) and bool(cell == name)
