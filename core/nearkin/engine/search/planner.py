"""Picks the way to search, from what the metrics and combiners declare."""

from typing import get_args

from nearkin.contracts.errors import unknown
from nearkin.engine.results.plan import Stage
from nearkin.engine.search.options import Method
from nearkin.engine.search.request import Request, Searcher
from nearkin.engine.search.scan import Scan


def plan(request: Request, query_count: int, method: Method, stages: list[Stage] | None = None) -> Searcher:
    if method not in get_args(Method):
        raise unknown("method", method, get_args(Method))
    return Scan(request, stages)
