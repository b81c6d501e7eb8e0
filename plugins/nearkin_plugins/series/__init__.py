"""Time series, of any lengths and with any number of channels."""

import nearkin as nk
from nearkin_plugins.series.dtw import Dtw
from nearkin_plugins.series.lcss import Lcss
from nearkin_plugins.series.windowed import Windowed

__all__ = ["Dtw", "Lcss", "Windowed"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Dtw, Lcss, Windowed]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[object]]]:
    series: list[object] = [[n % 7, n % 11, n % 13, n] for n in range(200)]
    return [(Dtw(), series), (Lcss(epsilon=1), series), (Windowed(size=2), series)]
