"""The offers for columns of labels: grades, tick boxes, codes and the rest."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Column, Suggestion, brief, label, plain_cell, text
from nearkin_plugins.common import vocabulary
from nearkin_plugins.common.cleaning import Noise, without
from nearkin_plugins.common.guessing import given, is_scalar, name_words, no_value_words, placeholders, some_values
from nearkin_plugins.plain.guessing import codes, grades

_FEWEST_BLANKS = 0.25
_SHORTEST_WORD = 3
"""In a shorter label, such as A- or C#, the punctuation may be the meaning."""


def suggest_nominal(nominal: Callable[..., nk.Metric], name: str, column: Column) -> Suggestion:
    missing = no_value_words(column)
    levels = _levels(column, missing, 2)
    as_written = column.complete and (column.values.dtype != object or len(column.values) == 1)
    if levels is not None and len(levels) < 2 and not as_written:
        return _suggest_for_one_level(nominal, name, column, levels, missing)
    if codes.holds_phones(name, column):
        metric = nominal(ignore=["non_digits"], **given(missing=placeholders(column)))
        return Suggestion(metric, "it holds phone numbers, whose digits are equal or not", 3.65)
    if why := codes.why_an_id(name, _without(column, missing)):
        return Suggestion(None, f"it looks like an id, {why}", 3.6)
    if why := codes.why_codes(name, column):
        return Suggestion(nominal(**given(missing=missing)), f"{why}, which are equal or not", 3.5)
    if column.values.dtype != object:
        return Suggestion(nominal(), "it holds true or false" if column.values.dtype == bool else "it holds labels", 1)
    count = len(column.values) - len(missing)
    metric = nominal(**given(missing=missing, ignore=_noise(column)))
    return Suggestion(metric, f"it holds labels, {count:,} different ones", 1)


def suggest_ordinal(ordinal: Callable[..., nk.Metric], name: str, column: Column) -> Suggestion | None:
    if column.order is not None:
        return _suggest_for_categorical(ordinal, column.order)
    if column.values.dtype != object or not is_scalar(column):
        return None
    missing = no_value_words(column)
    levels = _levels(column, missing, grades.MOST_LEVELS)
    if not levels or not (order := grades.in_order(name, list(levels.values()))):
        return None
    # A later row may bring a grade that these lack, which is no reason to refuse it.
    metric = ordinal(order=order, on_error="gap", **given(missing=missing))
    return Suggestion(metric, "its labels have an order", 3.4)


def _suggest_for_categorical(ordinal: Callable[..., nk.Metric], levels: tuple[Any, ...]) -> Suggestion | None:
    missing = [
        level for level in levels if isinstance(level, str) and label(level) in vocabulary.NO_VALUE - {"-", "--"}
    ]
    if not (order := [level for level in levels if level not in missing and label(level) is not None]):
        return None
    exact = len(set(map(label, order))) < len(order)
    return Suggestion(ordinal(order=order, **given(missing=missing, exact=exact)), "it is an ordered categorical", 4)


def _suggest_for_one_level(
    nominal: Callable[..., nk.Metric], name: str, column: Column, levels: dict[str, str], missing: list[str]
) -> Suggestion:
    """A lone value among blanks is a tick if it is a mark, if it repeats the question, or if blanks are common."""
    if not levels:
        return Suggestion(None, f"it holds only {brief(missing[0])}, which is no value", 5)
    ((level, written),) = levels.items()
    blanks = 1 - column.present.mean()
    is_word = column.values.dtype == object and (
        blanks >= _FEWEST_BLANKS or {*name_words(level)} <= {*name_words(name)}
    )
    if blanks and (level in vocabulary.TICKS or is_word):
        metric = nominal(blank="no" if level != "no" else "yes", **given(missing=missing))
        return Suggestion(metric, f"it is a tick box, with {brief(written)} or a blank", 4.5)
    return Suggestion(None, f"its only value is {brief(written)}", 4.5)


def _levels(column: Column, missing: list[str], most: int) -> dict[str, str] | None:
    """Each label, and the way that it is most often written; None if there are more than `most`."""
    if column.values.dtype != object:
        constant = (column.values == column.values[0]).all()
        return {str(label(cell := plain_cell(column.values[0]))): text(cell)} if constant else None
    if len(column.values) > 4 * most + len(missing):
        return None
    cells, gaps = column.values[np.argsort(column.counts, kind="stable")], {None, *map(label, missing)}
    levels = {str(label(cell)): text(cell).strip() for cell in cells if label(cell) not in gaps}
    return levels if len(levels) <= most else None


def _without(column: Column, missing: list[str]) -> Column:
    return column.keep(~np.isin(column.values, missing)) if missing else column


def _noise(column: Column) -> list[Noise]:
    """Accents are often left off, in queries too. Punctuation is noise only if some labels differ in nothing else."""
    labels = {str(label(cell)) for cell in some_values(column) if isinstance(cell, str)}
    noise: list[Noise] = ["accents"] if any(without(["accents"], word) != word for word in labels) else []
    labels = {without(noise, word) for word in labels}
    plain = Counter(without(["punctuation"], word) for word in labels)
    merged = [word.replace(" ", "") for word, spellings in plain.items() if spellings > 1]
    wordy = all(len(word) >= _SHORTEST_WORD and word.isalpha() for word in merged)
    return [*noise, "punctuation"] if merged and wordy and "" not in plain else noise
