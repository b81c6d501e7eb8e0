"""Distributions: histograms, weighted points and weighted labels."""

import nearkin as nk
from nearkin_plugins.distributions.emd import Emd

__all__ = ["Emd"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Emd]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[object]]]:
    on_a_line: list[object] = [[[n % 7, 1], [n / 2, 2]] for n in range(20)]
    return [(Emd(), on_a_line), (Emd(partial=True), on_a_line), (Emd(ground=nk.metric("nominal")), on_a_line)]
