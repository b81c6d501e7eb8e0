"""Vectors: lists or arrays of numbers, or several numeric columns read as one."""

import nearkin as nk
from nearkin_plugins.vectors.minkowski import Euclidean, Manhattan, Minkowski

__all__ = ["Euclidean", "Manhattan", "Minkowski"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Minkowski, Euclidean, Manhattan]
