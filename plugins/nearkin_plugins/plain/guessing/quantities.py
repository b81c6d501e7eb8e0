"""Whether a column holds numbers, dates or durations, and the options of `numeric` that suit them."""

import re
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Column, Floats, Suggestion, brief, plain_cell, text, to_number
from nearkin_plugins.common.guessing import faults_of, forgiving, given, no_value_words, some_rows, some_values
from nearkin_plugins.plain import amounts
from nearkin_plugins.plain.guessing import spelling
from nearkin_plugins.plain.guessing.codes import are_padded

_FIGURE = re.compile(r"\W*\d")
_NINES = re.compile(r"-9+[0-9]?|9+[6-9]|-?9{2,}\.9\d*|-[1-9]0*|-3276[78]|32767|65535")
"""Nines, round negatives, and the limits of 16 bits. As a 32-bit float, 99.9 has more digits."""
_FEWEST_FOR_RANKS = 30
_FEWEST_SENTINELS = 3
_FEWEST_LEVELS_BESIDE_A_SPIKE = 10
_MOST_LEVELS = 12
_CELLS_AT_ONCE = 1024


def suggest_numeric(numeric: Callable[..., nk.Metric], column: Column) -> Suggestion | None:
    sample, formats = some_rows(column), []
    options: dict[str, Any] = {}
    if column.values.dtype == object:
        cells = some_values(sample)
        texts = [cell.strip() for cell in cells if isinstance(cell, str)]
        formats = spelling.date_formats(texts)
        options = {"format": formats[0]} if formats else spelling.of_numbers(texts)
        if not options and len(texts) == len(cells) and not any(map(_FIGURE.match, texts)):
            return None
        if are_padded([text(cell).strip() for cell in cells]):
            return None
        options |= given(missing=no_value_words(column, free=True))
    read = numeric(**options, on_error="gap").read(sample)
    if not len(read.values):
        return None
    kind = _usual_kind(read)
    read = numeric(**options, kind=kind, on_error="gap").read(sample)
    if not _mostly_read(sample, read, numeric(**options)):
        return None

    values, counts = amounts.tally(read)
    floats = amounts.to_floats(values, amounts.range_of(values, kind))
    usual = ~_sentinels(values, floats, counts, kind)
    reason = f"it holds {kind}s, compared over their range"
    if _needs_ranks(floats[usual], counts[usual]):
        options["transform"], reason = "rank", f"it holds {kind}s, compared mostly by rank"
    if not usual.all():
        codes = [_as_option(value) for value in values[~usual]]
        options["missing"] = [*options.get("missing", []), *codes]
        reason += f", with {' and '.join(map(brief, codes))} taken as a code for no value"
    if in_doubt := len(formats) > 1 and "%m" in formats[0]:
        reason += f", and read with the format {formats[0]!r}, though {formats[1]!r} fits too"
    offer = Suggestion(numeric(**options), reason, 3.2 if column.values.dtype == object else 2, warn=in_doubt)
    faults = faults_of(numeric(**options, kind=kind), _suspects(column.values, kind, options))
    return forgiving(offer, faults, kind=kind)


def _usual_kind(read: Column) -> str:
    if read.values.dtype != object:
        return amounts.kind_of(read.values[0])
    kinds: Counter[str] = Counter()
    for value, count in zip(read.values, read.counts.tolist(), strict=True):
        kinds[amounts.kind_of(value)] += count
    return max(sorted(kinds), key=kinds.__getitem__)


def _mostly_read(sample: Column, read: Column, metric: Any) -> bool:
    """Whether the cells that cannot be read are slips. Among a few levels, a common word is one more level."""
    unread = sample.take(sample.present & ~read.present)
    strays = sum(count for cell, count in zip(unread.values, unread.counts, strict=True) if not metric.is_missing(cell))
    few_levels = (
        sample.values.dtype == object and len(sample.values) <= _MOST_LEVELS and unread.counts.max(initial=0) > 2
    )
    return bool(strays <= read.present.sum() / (20 if few_levels else 3))


def _needs_ranks(numbers: Floats, counts: Array) -> bool:
    """A few rows give rough ranks, which are worth having only if the range is far wider than most rows need."""
    if len(numbers) <= 2 or counts.sum() >= _FEWEST_FOR_RANKS:
        return len(numbers) > 2
    low, high = np.quantile(np.repeat(numbers, counts), [0.25, 0.75])
    return bool(10 * (high - low) < numbers[-1] - numbers[0])


def _sentinels(values: Array, floats: Floats, counts: Array, kind: str) -> Array:
    """Which sorted values are codes for no reading: they look like one, recur, and stand apart at either end."""
    looks = np.zeros(len(values), bool)
    for end in (range(min(3, len(values))), range(len(values) - 1, max(len(values) - 4, -1), -1)):
        for place in end:
            if not _looks_like_a_code(values[place], kind):
                break
            looks[place] = True
    rest = np.flatnonzero(~looks)
    if len(rest) < 3:
        return np.zeros(len(values), bool)
    low, high = floats[rest[[0, -1]]]
    far = np.maximum(low - floats, floats - high) > high - low
    # A -1 among counts is not far from them, but there is too much of it for the tail of a distribution.
    below_zero = kind == "number" and len(rest) >= _FEWEST_LEVELS_BESIDE_A_SPIKE and values[rest[0]] >= 0
    spike = below_zero & (floats < low) & (counts > 2 * counts[rest[:3]].max())
    recurs = counts >= _FEWEST_SENTINELS
    # Codes come in families, such as 98 and 99, of which one may be rare.
    return looks & (far | spike) if (looks & (far | spike) & recurs).any() else np.zeros(len(values), bool)


def _looks_like_a_code(value: Any, kind: str) -> bool:
    if kind == "number":
        return bool(_NINES.fullmatch(text(value)))
    return kind == "date" and text(value).endswith(("-01-01", "-12-31", "1899-12-30"))


def _as_option(value: Any) -> str | int | float:
    written = text(plain_cell(value))
    return written if (number := to_number(written)) is None else number


def _suspects(values: Array, kind: str, options: dict[str, Any]) -> list[Any]:
    """The values that may be at fault. Whole runs of them are cleared at once, far faster than `parse` would."""
    if values.dtype != object:
        return [] if values.dtype.kind != "f" else np.unique(values[np.abs(values) > amounts.LARGEST]).tolist()
    suspects = []
    for start in range(0, len(values), _CELLS_AT_ONCE):
        cells = values[start : start + _CELLS_AT_ONCE].tolist()
        if "unit" in options or not _are_all(kind, cells):
            suspects += cells
    return suspects


def _are_all(kind: str, cells: list[Any]) -> bool:
    with suppress(TypeError, ValueError, AttributeError):
        if kind == "date":
            deque(map(datetime.fromisoformat, cells), maxlen=0)
            return {cell[4:8:3] for cell in cells} == {"--"} and "0001" < min(cells) <= max(cells) < "9999"
        return kind == "number" and max(map(abs, map(to_number, cells))) <= amounts.LARGEST  # type: ignore[arg-type]
    return False
