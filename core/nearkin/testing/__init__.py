"""Checks for plugin authors."""

from nearkin.testing.combiners import check_combiner
from nearkin.testing.metrics import check_metric

__all__ = ["check_combiner", "check_metric"]
