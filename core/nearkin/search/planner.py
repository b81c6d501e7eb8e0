"""Picks the way to search, from the size of the job and from what the metrics and combiners declare."""

from nearkin.errors import NearkinError
from nearkin.results.plan import Stage
from nearkin.search.aids import Aids
from nearkin.search.blocks.searcher import Blocks
from nearkin.search.cascade import CHEAP, Cascade
from nearkin.search.options import Method
from nearkin.search.request import Request, Searcher
from nearkin.search.scan import Scan
from nearkin.search.shortlist import Shortlist

# A structure is built once the index's queries, past and present, would have cost about as much without it.
_PAIRS_FOR_BLOCKS = 2_000_000
_MICROSECONDS_FOR_INDEXES = 300_000
_MICROSECONDS_FOR_A_CASCADE = 1_000
_LARGE_TABLE = 100_000


def plan(request: Request, query_count: int, method: Method, stages: list[Stage] | None = None) -> Searcher:
    corpus = request.corpus
    corpus.queries_seen += query_count
    if request.scoring.fills and not corpus.complete_in(request.scoring.shares):
        return Scan(request, stages)
    if method != "auto":
        return _forced(request, method, stages)

    rows, large = len(corpus), len(corpus) >= _LARGE_TABLE
    if (large or rows * corpus.queries_seen >= _PAIRS_FOR_BLOCKS) and Blocks.suits(request):
        return Blocks(request, stages)
    efforts = [corpus.fields[number].effort for number in request.scoring.shares]
    microseconds = rows * corpus.queries_seen * sum(efforts)
    aids = Aids(corpus, indexes=large or bool(request.recall) or microseconds >= _MICROSECONDS_FOR_INDEXES)
    if shortlist := Shortlist.plan(request, aids, stages):
        return shortlist
    if max(efforts) > CHEAP and rows * sum(efforts) >= _MICROSECONDS_FOR_A_CASCADE:
        return Cascade(request, aids, stages)
    return Scan(request, stages)


def _forced(request: Request, method: Method, stages: list[Stage] | None) -> Searcher:
    aids = Aids(request.corpus, indexes=True, eager_pivots=True)
    if method == "scan" or not len(request.corpus):
        return Scan(request, stages)
    if method == "cascade":
        return Cascade(request, aids, stages)
    if method == "blocks" and Blocks.suits(request):
        return Blocks(request, stages)
    if method == "shortlist" and (shortlist := Shortlist.plan(request, aids, stages)):
        return shortlist
    raise NearkinError(f"The method {method!r} does not suit this stack and search. Leave `method` out.")
