"""The plain scan: every field of every row. It serves small jobs, and is the reference for the rest."""

import numpy as np

from nearkin.scoring.pairs import score_all
from nearkin.search.request import Hits, OneByOne


class Scan(OneByOne):
    name = "scan"

    def search_one(self, position: int) -> Hits:
        request = self.request
        corpus, queries, scoring = request.corpus, request.queries, request.scoring
        rows = np.flatnonzero(request.candidates(position))
        _, scores, coverage = score_all(scoring, queries, position, corpus, rows)
        for field in scoring.shares:
            if queries.fields[field].present[position]:
                self.record(corpus.fields[field].name, "score", len(rows))
        return request.accepted(position, rows, scores, coverage)
