"""Checks for plugin authors."""

from nearkin.testing.conformance import check_metric

__all__ = ["check_metric"]
