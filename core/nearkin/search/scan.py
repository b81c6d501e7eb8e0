"""The plain scan: every field of every row. It serves small jobs, and is the reference for the rest."""

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring
from nearkin.search.request import Hits, OneByOne


class Scan(OneByOne):
    name = "scan"

    def search_one(self, position: int) -> Hits:
        request = self.request
        corpus, queries, scoring = request.corpus, request.queries, request.scoring
        rows = np.flatnonzero(request.candidates(position))
        similarities = scan_fields(scoring, queries, position, corpus, rows)
        asked = queries.presence(np.array([position]))
        for field in scoring.shares:
            if asked[field, 0]:
                self.record(corpus.fields[field].name, "score", len(rows))
        coverage = scoring.coverage(similarities, asked & ~corpus.presence(rows))
        return request.accepted(position, rows, scoring.scores(similarities), coverage)


def scan_fields(scoring: Scoring, queries: Rows, position: int, corpus: Rows, rows: Ints | None) -> Floats:
    """One query's similarity to these rows, or to all, with a row of the result per field."""
    similarities = np.full((len(corpus.fields), len(corpus if rows is None else rows)), np.nan)
    for field in scoring.shares:
        if (a := queries.fields[field].value(position)) is not None:
            similarities[field] = corpus.fields[field].scores(a, rows)
    return similarities
