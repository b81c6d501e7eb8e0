"""Plain columns: labels, ranks, numbers, dates, flags and hierarchies."""

import nearkin as nk
from nearkin_plugins.plain.flag import Flag
from nearkin_plugins.plain.frequency import Goodall, Iof
from nearkin_plugins.plain.hierarchy import Hierarchy
from nearkin_plugins.plain.lookup import Lookup
from nearkin_plugins.plain.nominal import Nominal
from nearkin_plugins.plain.numeric import Numeric
from nearkin_plugins.plain.ordinal import Ordinal

__all__ = ["Flag", "Goodall", "Hierarchy", "Iof", "Lookup", "Nominal", "Numeric", "Ordinal"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Nominal, Ordinal, Numeric, Flag, Lookup, Goodall, Iof, Hierarchy]
