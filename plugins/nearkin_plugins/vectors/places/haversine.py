from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, CandidateIndex, Column, Difference, Floats, Mask, Suggestion, brief
from nearkin_plugins.common.cells import LISTS, as_numbers, from_text, is_blank, lacks_a_column
from nearkin_plugins.common.cleaning import Lenient, screened
from nearkin_plugins.vectors.arithmetic import blockwise, dots
from nearkin_plugins.vectors.distance_indexes import distance_index, suits_axes
from nearkin_plugins.vectors.places import guessing


class Haversine(Lenient, nk.Distance):
    """The distance between two places along the surface of a sphere, in the units of `radius`.

    A cell is a latitude and a longitude in degrees, as a list, as text such as "51.5, -0.12", or as a mapping with
    keys such as `lat` and `lng`. Or the field has those two `columns`. The radius defaults to the Earth's, in
    kilometres. A place is a gap if both of its numbers are in `missing`, as with 0 and 0. Large searches use an
    exact tree.

    >>> round(Haversine().measure((0, 0), (90, 0)))
    10008
    >>> round(Haversine().measure("0, 179.9", "0, -179.9"))
    22
    """

    name = "haversine"
    radius: float = Field(default=6371.0, gt=0, lt=1e100)

    symmetric = True
    identity = True
    triangle = True
    effort = 0.04

    @screened
    def parse(self, cell: Any) -> Floats | None:
        if is_blank(cell) or lacks_a_column(cell):
            return None
        parts = from_text(cell)
        if isinstance(parts, Mapping):
            parts = guessing.in_order(parts)
            if any(part is None for part in parts):
                return None
        parts = parts.strip().strip("()").split(",") if isinstance(parts, str) else parts
        if isinstance(parts, LISTS) and any(isinstance(part, str) and self.is_missing(part) for part in parts):
            return None
        place = as_numbers(parts) if isinstance(parts, LISTS) else None
        if place is None or place.shape != (2,):
            raise nk.NearkinError(f"{brief(cell)} is not a latitude and a longitude. Give two numbers, in degrees.")
        if self.missing and self._unknown(place[None])[0]:
            return None
        if not _on_the_globe(*place.tolist()):
            raise nk.NearkinError(f"{brief(cell)} is not on the globe. Give degrees, with the latitude first.")
        return place

    def read(self, column: Column) -> Column:
        values = column.values
        if values.shape[1:] == (2,) and values.dtype.kind in "iuf":
            known, valid = ~self._unknown(values), _on_the_globe(*values.T)
            if self.on_error == "gap" or valid[known].all():
                return Column(values.astype(np.float64, copy=False), column.codes).keep(known & valid)
        # One form for every library's lists, so that the sample which sets the scale is the same.
        parsed = column.map(self.parse)
        return Column(np.array(parsed.values.tolist()).reshape(-1, 2), parsed.codes)

    def encode(self, values: Array) -> Floats:
        """Vectors of length 1. Each place has one, whichever longitude names it."""
        degrees = values if values.ndim == 2 else np.array(values.tolist())
        latitude, longitude = np.radians(degrees[:, 0]), degrees[:, 1]
        longitude = np.radians(longitude - 360 * np.floor((longitude + 180) / 360))
        ring = np.where(np.abs(degrees[:, 0]) == 90, 0.0, np.cos(latitude))
        return np.array([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]).T.copy()

    def measure_many(self, a: Any, others: Any) -> Floats:
        return blockwise(lambda block: self._arcs(a, block), others)

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self._arcs(firsts, seconds)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.axes.between(firsts, seconds) if self.axes else self.similarity_at(self._arcs(firsts, seconds))

    @cached_property
    def axes(self) -> Difference | None:
        scale = self.fitted_scale / self.radius
        return Difference(scale, self.curve, exact=True, spherical=True) if suits_axes(scale) else None

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        return distance_index(_Chords(scale=self.fitted_scale / self.radius, curve=self.curve), encoded, 2)

    def centroid(self, cells: Column) -> list[float] | None:
        """The place above the mean of the vectors."""
        column = self.read(cells)
        if not len(column.values):
            return None
        x, y, z = column.counts @ self.encode(column.values)
        return [float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))]

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        return guessing.in_one_column(cls, name, column)

    @classmethod
    def suggest_together(cls, columns: Mapping[str, Column]) -> Mapping[str, Suggestion]:
        return guessing.in_two_columns(cls, columns)

    def _arcs(self, firsts: Floats, seconds: Floats) -> Floats:
        """Unlike the haversine formula itself, this keeps its digits for places on opposite sides too."""
        apart, together = seconds - firsts, seconds + firsts
        arcs: Floats = 2 * self.radius * np.arctan2(np.sqrt(dots(apart, apart)), np.sqrt(dots(together, together)))
        return arcs

    def _unknown(self, places: Array) -> Mask:
        codes = [code for code in self.missing if not isinstance(code, str)]
        if not codes:
            return np.zeros(len(places), bool)
        unknown: Mask = np.isin(places[:, 0], codes) & np.isin(places[:, 1], codes)
        return unknown


class _Chords(nk.Distance):
    """Converts between similarities and straight lines through a sphere of radius 1, which an index measures."""

    name = "chords"

    def similarity_at(self, distances: Floats) -> Floats:
        return super().similarity_at(2 * np.arcsin(np.minimum(distances / 2, 1.0)))

    def distance_at(self, similarities: Floats) -> Floats:
        chords: Floats = 2 * np.sin(np.minimum(super().distance_at(similarities), np.pi) / 2)
        return chords + 1e-14  # The vectors are of length 1 only to within rounding.


def _on_the_globe(latitudes: Any, longitudes: Any) -> Any:
    return (abs(latitudes) <= 90) & (abs(longitudes) <= 360)
