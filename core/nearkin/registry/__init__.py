"""Finds metrics and combiners in the installed plugins."""

from nearkin.registry.catalog import Entry, Registry, installed
from nearkin.registry.lookup import AnyMetric, combiner, metric, to_combiner, to_metric

__all__ = [
    "AnyMetric",
    "Entry",
    "Registry",
    "combiner",
    "installed",
    "metric",
    "to_combiner",
    "to_metric",
]
