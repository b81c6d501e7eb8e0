"""Vectors and places: lists or arrays of numbers, or several numeric columns read as one."""

import nearkin as nk
from nearkin_plugins.vectors.cosine import Cosine, Pearson
from nearkin_plugins.vectors.hyperplane import Hyperplane
from nearkin_plugins.vectors.mahalanobis import LocalMahalanobis, Mahalanobis
from nearkin_plugins.vectors.match_based import MatchBased
from nearkin_plugins.vectors.minkowski import Euclidean, Manhattan, Minkowski
from nearkin_plugins.vectors.places.haversine import Haversine
from nearkin_plugins.vectors.products import Dot, Tanimoto

__all__ = [
    "Cosine",
    "Dot",
    "Euclidean",
    "Haversine",
    "Hyperplane",
    "LocalMahalanobis",
    "Mahalanobis",
    "Manhattan",
    "MatchBased",
    "Minkowski",
    "Pearson",
    "Tanimoto",
]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    distances: list[type[nk.Metric]] = [Minkowski, Euclidean, Manhattan, Mahalanobis, LocalMahalanobis]
    return [*distances, Cosine, Pearson, Hyperplane, Dot, Tanimoto, MatchBased, Haversine]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[list[int]]]]:
    vectors = [[(row * place) % 101 + 1 for place in range(1, 13)] for row in range(200)]
    metrics = [Cosine(), Dot(), Manhattan(), Minkowski(p=1.5), Hyperplane(), MatchBased(), LocalMahalanobis(regions=1)]
    return [(metric, vectors) for metric in metrics]
