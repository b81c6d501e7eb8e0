"""Which columns hold places, for `Stack.infer`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Cells, Column, Suggestion, objects
from nearkin_plugins.common import vocabulary
from nearkin_plugins.common.guessing import (
    faults_of,
    forgiving,
    given,
    is_scalar,
    name_words,
    nearly_all,
    no_value_words,
    some_rows,
    some_values,
)

_TWO_DECIMALS = re.compile(r"\(?-?\d{1,2}\.\d{3,}, ?-?\d{1,3}\.\d{3,}\)?")
_STRENGTH = 3.8
_FEWEST_AT_ZERO = 2


def in_one_column(haversine: Callable[..., nk.Metric], name: str, column: Column) -> Suggestion | None:
    if column.values.dtype != object and column.values.ndim == 1:
        return None
    words = name_words(name)
    if vocabulary.LONGITUDES.intersection(words[:1]):  # They may be the other way round.
        return None
    texts = [_is_a_place(cell) for cell in some_values(column)]
    named = vocabulary.LATITUDES.intersection(words) or (vocabulary.PLACES.intersection(words) and any(texts))
    offer = (
        _offer(haversine, some_rows(column), no_value_words(column, free=True)) if named or nearly_all(texts) else None
    )
    return offer and forgiving(offer, faults_of(offer.metric, column.values))


def in_two_columns(haversine: Callable[..., nk.Metric], columns: Mapping[str, Column]) -> dict[str, Suggestion]:
    """Columns are partners if their names differ only in the words for latitude and longitude."""
    latitudes, longitudes = (_by_other_words(columns, words) for words in (vocabulary.LATITUDES, vocabulary.LONGITUDES))
    offers = {}
    for others, latitude in latitudes.items():
        pair = (latitude, longitudes.get(others, ""))
        if others not in longitudes or pair[0] == pair[1] or not all(is_scalar(columns[name]) for name in pair):
            continue
        north, east = (columns[name] for name in pair)
        words = sorted({*no_value_words(north, free=True), *no_value_words(east, free=True)} - {"0"})
        rows = some_rows(Column.of_present(np.flatnonzero(both := north.present & east.present), both)).values
        places = objects(list(map(Cells, zip(north.take(rows), east.take(rows), strict=True))))
        if offer := _offer(haversine, Column(places, np.arange(len(rows))), words):
            faults = [cell[0] for cell in faults_of(offer.metric, ((cell, 0.5) for cell in _suspects(north, 90)))]
            faults += [cell[1] for cell in faults_of(offer.metric, ((0.5, cell) for cell in _suspects(east, 360)))]
            offers["_".join([*others, "place"])] = replace(forgiving(offer, faults), columns=pair)
    return offers


def in_order(parts: Mapping[Any, Any]) -> list[Any]:
    """The latitude and the longitude of a mapping such as {"lng": 2.3, "lat": 48.9}, as far as it names them."""
    named = {str(key).casefold(): part for key, part in parts.items()}
    return [named[key] for keys in (vocabulary.LATITUDES, vocabulary.LONGITUDES) for key in keys & named.keys()]


def _is_a_place(cell: Any) -> bool:
    if isinstance(cell, Mapping):
        return len(in_order(cell)) == len(cell) == 2
    return isinstance(cell, str) and bool(_TWO_DECIMALS.fullmatch(cell.strip()))


def _suspects(degrees: Column, most: int) -> list[Any]:
    values = degrees.values
    suspects: list[Any] = (values if values.dtype == object else np.unique(values[np.abs(values) > most])).tolist()
    return suspects


def _by_other_words(columns: Mapping[str, Column], wanted: frozenset[str]) -> dict[tuple[str, ...], str]:
    """The columns with a word that ends in one of `wanted`, as `lat` and `startlat` do, by the rest of their names."""
    ending, found = re.compile(f"({'|'.join(wanted)})$"), {}
    for name in columns:
        words = [word for word in name_words(name) if word not in vocabulary.BEARINGS]
        if (others := [ending.sub("", word) for word in words]) != words:
            found[tuple(filter(None, others))] = name
    return found


def _offer(haversine: Callable[..., nk.Metric], sample: Column, missing: list[Any]) -> Suggestion | None:
    places = haversine(missing=missing, on_error="gap").read(sample)
    if places.present.sum() <= 0.75 * sample.present.sum():
        return None
    degrees = np.array(places.values.tolist())
    at_zero = ~degrees.any(axis=1)
    # Geocoders give 0, 0 for an address that they cannot find. On a grid of whole degrees, it is a place.
    if places.counts[at_zero].sum() >= _FEWEST_AT_ZERO and (degrees % 1).any():
        missing = [*missing, 0]
    reason = "it holds latitudes and longitudes, compared by distance on the globe"
    return Suggestion(haversine(**given(missing=missing)), reason, _STRENGTH)
