"""Time series, of any lengths and with any number of channels."""

import nearkin as nk
from nearkin_plugins.series.dtw import Dtw
from nearkin_plugins.series.lcss import Lcss
from nearkin_plugins.series.windowed import Windowed

__all__ = ["Dtw", "Lcss", "Windowed"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Dtw, Lcss, Windowed]
