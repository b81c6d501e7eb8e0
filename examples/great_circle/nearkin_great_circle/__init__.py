"""Great-circle distance, as a nearkin plugin."""

from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, Floats, brief


class Haversine(nk.Distance):
    """The distance between two places along the surface of a sphere, in the units of `radius`.

    A cell is a latitude and a longitude in degrees, or the field has those two `columns`. The radius defaults
    to the Earth's, in kilometres.

    >>> round(Haversine().measure((0, 0), (90, 0)))
    10008
    """

    name = "haversine"
    radius: float = Field(default=6371.0, gt=0)

    symmetric = True
    identity = True
    triangle = True
    effort = 0.06

    def parse(self, cell: Any) -> tuple[float, float]:
        try:
            latitude, longitude = map(float, cell.split(",") if isinstance(cell, str) else cell)
        except (TypeError, ValueError):
            raise nk.NearkinError(f"{brief(cell)} is not a latitude and a longitude.") from None
        if not (abs(latitude) <= 90 and abs(longitude) <= 360):
            raise nk.NearkinError(f"{brief(cell)} is not on the globe. Give degrees, with the latitude first.")
        return latitude, longitude

    def encode(self, values: Array) -> Floats:
        radians: Floats = np.radians(values.tolist())
        return radians

    def measure_many(self, a: Any, others: Any) -> Floats:
        across, along = (np.sin((others - a) / 2) ** 2).T
        haversine = across + np.cos(a[0]) * np.cos(others[:, 0]) * along
        distances: Floats = 2 * self.radius * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
        return distances

    def lower_bounds(self, a: Any, others: Any) -> Floats:
        """No route is shorter than the difference in latitude."""
        bounds: Floats = self.radius * np.abs(others[:, 0] - a[0])
        return bounds


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Haversine]
