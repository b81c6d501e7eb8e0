"""What metrics look at in a column to make their offers for `Stack.infer`.

A choice rests on a sample, so a faulty cell does not change it. Only the search for faults reads every value.
"""

import re
import statistics
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

import nearkin as nk
from nearkin.kit import Column, Floats, Suggestion, brief, label, plain_cell, text
from nearkin_plugins.common import vocabulary
from nearkin_plugins.common.cells import LISTS, as_numbers, from_text, is_blank

_SAMPLE = 1000
_ROWS = 5000
_USUAL = 0.9
_NAME_WORD = re.compile(r"[A-Z]+s?(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_FEWEST_PLACEHOLDERS = 5
_COMMONEST = 20
_FAULTS_TO_NAME = 5
_FEWEST_EMBEDDED_DIMENSIONS = 8
_FEWEST_ITEMS_OF_A_SET = 3


def name_words(name: str) -> list[str]:
    """
    >>> name_words("CustomerID"), name_words("pickup_lat2")
    (['customer', 'id'], ['pickup', 'lat', '2'])
    """
    return [word.casefold() for word in _NAME_WORD.findall(name)]


def is_scalar(column: Column) -> bool:
    """Whether every cell is a single value, and none a container or a graph."""
    if column.values.dtype != object:
        return column.values.ndim == 1
    return all(issubclass(k, str) or (issubclass(k, Hashable) and not hasattr(k, "__len__")) for k in column.types)


def some_rows(column: Column) -> Column:
    """A seeded sample of the rows that have a value."""
    if column.complete and len(column) <= _ROWS:
        return column
    rows = np.flatnonzero(column.present)
    return column.take(rows[_some_of(len(rows), _ROWS)])


def some_values(column: Column) -> list[Any]:
    """Values from all over a column, with no blanks and no words for a missing value."""
    cells = map(plain_cell, column.values[_some_of(len(column.values), _SAMPLE)])
    return [c for c in cells if not (isinstance(c, str) and (is_blank(c) or label(c) in vocabulary.NO_VALUE))]


def some_cells(column: Column) -> list[Any]:
    """`some_values`, with spelt-out lists read. Numbers and dates give none."""
    return list(map(from_text, _sample(column)))


def some_texts(column: Column) -> list[str]:
    """Texts from all over a column, if most cells are text. A spreadsheet stores a title like 1984 as a number."""
    cells = _sample(column)
    single = [cell for cell in cells if isinstance(cell, str) or not isinstance(cell, Collection)]
    return list(map(text, single)) if 2 * sum(isinstance(cell, str) for cell in single) > len(cells) else []


def no_value_words(column: Column, free: bool = False) -> list[str]:
    """The texts that stand for no value in a column of labels, or of `free` text or numbers, as they are written."""
    if column.values.dtype != object:
        return []
    # However many values there are, the words that matter are among those that recur.
    counts = column.counts
    looked_at = np.flatnonzero(counts > (len(counts) > _ROWS))
    commonest = column.values[looked_at[np.argsort(-counts[looked_at], kind="stable")[:_ROWS]]]
    written = {label(cell): cell.strip() for cell in commonest[::-1] if isinstance(cell, str) and not is_blank(cell)}
    words = set(vocabulary.NO_VALUE | vocabulary.NO_TEXT if free else vocabulary.NO_VALUE)
    others = [str(word) for word in written if word not in words]
    if others and all(len(word) <= 4 and word.isalpha() for word in others) and any(len(word) == 2 for word in others):
        words.discard("na")  # Namibia, North America and sodium.
    if "+" in written:
        words -= {"-", "--", "---"}
    if 2 * sum(not word[0].isalpha() and len(word) < 7 for word in others) > len(others) or "1" in written:
        words.discard("0")
    return sorted(written[word] for word in words.intersection(written))


def placeholders(column: Column) -> list[str]:
    """`no_value_words`, and a text that fills many rows where nearly every other is unique, such as "no email"."""
    words, counts = no_value_words(column, free=True), column.counts
    if column.values.dtype != object or len(counts) < _COMMONEST:
        return words
    # "Nat" may be a name and "Unknown" a film, unless they are among the commonest values.
    commonest = column.values[np.argpartition(counts, -_COMMONEST)[-_COMMONEST:]]
    common = {label(cell) for cell in commonest if isinstance(cell, str)}
    words = [word for word in words if not word.isalpha() or label(word) in common]
    next_most, most = np.partition(counts, -2)[-2:]
    cell = column.values[counts.argmax()]
    stands_out = most >= max(_FEWEST_PLACEHOLDERS, 10 * next_most, counts.sum() / 50) and (counts == 1).mean() > _USUAL
    known = not isinstance(cell, str) or label(cell) in {None, *map(label, words)}
    return [*words, cell.strip()] if stands_out and not known else words


def given(**options: Any) -> dict[str, Any]:
    """The options that have anything in them."""
    return {option: value for option, value in options.items() if value}


def faults_of(metric: nk.Metric, cells: Iterable[Any]) -> list[Any]:
    """The cells that a metric cannot read."""
    faults = []
    for cell in cells:
        try:
            metric.parse(cell)
        except nk.NearkinError:
            faults.append(cell)
    return faults


def forgiving(offer: Suggestion, faults: list[Any], **options: Any) -> Suggestion:
    """An offer whose metric takes these faulty cells for gaps, and says so. It needs `options` to tell them."""
    if not faults:
        return offer
    named = ", ".join(brief(f.tolist() if isinstance(f, np.ndarray) else f) for f in faults[:_FAULTS_TO_NAME])
    more = f" and {len(faults) - _FAULTS_TO_NAME:,} more" if len(faults) > _FAULTS_TO_NAME else ""
    metric = type(offer.metric)(**offer.metric.options(), **options, on_error="gap")
    return replace(
        offer, metric=metric, reason=f"{offer.reason}; what cannot be read is a gap: {named}{more}", warn=True
    )


def text_offer(metric: nk.Metric, column: Column, reason: str, strength: float) -> Suggestion:
    """An offer for texts, which is `forgiving` if some cells are collections that the metric cannot read."""
    strays = [] if is_scalar(column) else [cell for cell in column.values if not isinstance(cell, str)]
    return forgiving(Suggestion(metric, reason, strength), faults_of(metric, strays))


def checked_offer(
    metric: Callable[..., nk.Metric], column: Column, reason: str, strength: float, **options: Any
) -> Suggestion:
    """An offer for collections, which is `forgiving` if the metric, given `options`, cannot read them all."""
    missing = given(missing=no_value_words(column))
    offer, strict = Suggestion(metric(**missing), reason, strength), metric(**missing, **options)
    try:
        strict.read(column)
    except nk.NearkinError:
        return forgiving(offer, faults_of(strict, column.values), **options)
    return offer


def recur(items: Collection[Any]) -> bool:
    """Whether the items repeat as labels do."""
    return 3 * len(set(items)) <= 2 * len(items)


def nearly_all(flags: Collection[Any]) -> bool:
    return sum(map(bool, flags)) >= _USUAL * len(flags) > 0


def number_lists(name: str, column: Column) -> Literal["embeddings", "points", "series", "counts", "ids"] | None:
    """What a column's lists of numbers stand for, if that is what it holds."""
    cells = [cell for cell in some_cells(column) if not isinstance(cell, LISTS) or len(cell)]
    read = [as_numbers(cell) if isinstance(cell, LISTS) else None for cell in cells]
    if not nearly_all([numbers is not None and numbers.ndim <= 2 for numbers in read]):
        return None
    lists = [numbers for numbers in read if numbers is not None]
    if 2 * sum(numbers.ndim > 1 for numbers in lists) > len(lists):
        return "series"
    if vocabulary.EMBEDDINGS.intersection(name_words(name)) or nearly_all(list(map(_is_unit_vector, lists))):
        return "embeddings"
    held = [numbers[np.isfinite(numbers)] for numbers in lists]
    together = np.concatenate(held)
    whole = (together >= 0).all() and (together % 1 == 0).all()
    if whole and together.max(initial=0) >= 2**53:  # No measurement has more digits than a float holds.
        return "ids"
    # Codes such as "401.9" are told from measurements by being text, and by recurring.
    as_text = any(isinstance(cell, LISTS) and isinstance(cell[0], str) for cell in cells)
    like_ids = whole or (as_text and recur(together))
    repeating = sum(len(np.unique(numbers)) < len(numbers) for numbers in held)
    if _of_one_length(column, cells):
        return "ids" if like_ids and not repeating and len(lists[0]) >= _FEWEST_ITEMS_OF_A_SET else "points"
    if not like_ids:
        return "series"
    return "counts" if 2 * repeating > len(lists) else "ids"


def usual_length(column: Column) -> int:
    return statistics.mode(len(cell) for cell in some_cells(column) if isinstance(cell, LISTS) and len(cell))


def usual_channels(column: Column) -> int:
    series = (as_numbers(cell) for cell in some_cells(column) if isinstance(cell, LISTS) and len(cell))
    return int(statistics.mode(points[0].size for points in series if points is not None))


def _sample(column: Column) -> list[Any]:
    return [] if column.values.dtype != object and column.values.ndim == 1 else some_values(column)


def _some_of(count: int, most: int) -> Any:
    return slice(None) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _is_unit_vector(numbers: Floats) -> bool:
    return len(numbers) >= _FEWEST_EMBEDDED_DIMENSIONS and bool(abs(np.hypot.reduce(numbers, axis=None) - 1) < 1e-3)


def _of_one_length(column: Column, sample: list[Any]) -> bool:
    cells = [*sample, *column.values] if column.values.dtype == object else sample
    return len({len(cell) for cell in cells if isinstance(cell, LISTS)} - {0}) == 1
