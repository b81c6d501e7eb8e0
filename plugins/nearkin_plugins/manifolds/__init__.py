"""Measures that are shaped by the fitted rows, over any base metric."""

import nearkin as nk
from nearkin_plugins.manifolds.isomap import Isomap
from nearkin_plugins.manifolds.snn import Snn

__all__ = ["Isomap", "Snn"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Isomap, Snn]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[object]]]:
    return [(metric(k=3), [[n, n % 3] for n in range(20)]) for metric in (Isomap, Snn)]
