"""A search's arguments, checked, apart from the rows that it will run on."""

from dataclasses import dataclass
from typing import Any, Self, get_args

from nearkin.data.arrays import DECIMALS, Mask
from nearkin.errors import NearkinError, unknown
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring
from nearkin.search.options import Method, SearchOptions, checked_count, checked_share
from nearkin.search.request import Request
from nearkin.segments.corpus import Corpus

_METHODS = get_args(Method)


@dataclass(eq=False)
class Question:
    scoring: Scoring
    k: int | None
    """None in a join, which keeps every row that reaches the threshold."""
    threshold: float
    min_coverage: float
    recall: float | None
    method: Method

    @classmethod
    def of(cls, scoring: Scoring, k: int | None, threshold: Any, options: SearchOptions) -> Self:
        recall, method = checked_share("recall", options.get("recall")), options.get("method", "auto")
        if recall == 0:
            raise NearkinError("`recall` must be above 0. Try 0.95.")
        if method not in _METHODS:
            raise unknown("method", method, _METHODS)
        min_coverage = checked_share("min_coverage", options.get("min_coverage"), scoring.combiner.min_coverage)
        threshold = checked_share("threshold", threshold, 0.0)
        recall = None if recall == 1 else recall
        return cls(scoring, k, round(threshold, DECIMALS), round(min_coverage, DECIMALS), recall, method)

    def request(self, corpus: Corpus, queries: Rows, allowed: Mask | None) -> Request:
        """This question, put to some rows. If they are also the queries, no row matches itself."""
        k = max(1, len(corpus) if self.k is None else min(self.k, len(corpus)))
        request = Request(corpus, queries, self.scoring, k, self.threshold, self.min_coverage, allowed, self.recall)
        if queries is corpus:
            request.once = self.k is None
            request.skip = "self and earlier" if request.once and corpus.symmetric_in(self.scoring.shares) else "self"
        return request


def top(scoring: Scoring, k: Any, threshold: Any, options: SearchOptions) -> Question:
    return Question.of(scoring, checked_count(k), threshold, options)


def pairs(scoring: Scoring, threshold: Any, options: SearchOptions) -> Question:
    if threshold is None:
        raise NearkinError("A join needs a threshold from 0 to 1, such as join(threshold=0.8).")
    return Question.of(scoring, None, threshold, options)
