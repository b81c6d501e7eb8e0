"""Hands a request to the kernels."""

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.results.plan import Stage
from nearkin.scoring.field import EncodedField
from nearkin.search.request import HITS_PER_CHUNK, Hits, Request, Searcher
from nearkin.segments.corpus import Corpus

_MOST_CODES = 4096
_CELLS_PER_CHUNK = 4_000_000_000
"""Keeps a kernel call, which Ctrl-C cannot reach, to about a second even where bounds do not help."""
_LOOKUPS_KEPT = 4_000_000


class Blocks(Searcher):
    name = "blocks"

    @staticmethod
    def suits(request: Request) -> bool:
        return request.scoring.compiles and request.scoring.shares.keys() <= _plain_fields(request.corpus).keys()

    def __init__(self, request: Request, stages: list[Stage] | None = None) -> None:
        # Importing these loads numba.
        from nearkin.search.blocks import building, kernels
        from nearkin.search.blocks.tree import Tree

        super().__init__(request, stages)
        corpus, shares = request.corpus, request.scoring.shares
        self._search = kernels.search
        self.tree = tree = corpus.structure("tree", lambda: Tree(_plain_fields(corpus), shares))
        self.steps = tree.program(request.scoring)
        allowed = request.allowed
        self.firsts = tree.firsts if allowed is None else building.filtered(tree.firsts, tree.children, allowed)
        self.looked_up = [number for number in tree.coded if number in shares]
        self._lookup_rows: dict[tuple[int, int], Floats] = {}
        codes = sum(len(corpus.fields[number].values) for number in self.looked_up)
        self.chunk = max(1, min(_CELLS_PER_CHUNK // tree.exact.size, _LOOKUPS_KEPT // (codes + 1), 8192))
        self._rows_to_keep = _LOOKUPS_KEPT // (codes + 1)

    def search(self, positions: Ints) -> tuple[Hits, int]:
        request, tree = self.request, self.tree
        queries, lookups = self._queries(positions)
        skipped = np.full((len(positions), 2), -1)
        if request.skip != "nothing":
            skipped[:, 0], skipped[:, 1] = positions if request.skip == "self" else 0, positions
        room = min(len(positions) * request.k, HITS_PER_CHUNK + request.k)
        rows, figures, counts = np.empty(room, np.int64), np.empty((2, room)), np.zeros(len(positions), np.int64)
        done, blocks, scored = self._search(
            *(self.steps, tree.ranges, tree.highs, tree.children, self.firsts, tree.exact, tree.height),
            *(queries, lookups, skipped, request.k, request.threshold, request.min_coverage),
            *(rows, figures, counts),
        )
        self.record("all", "bound", min(blocks * tree.firsts.shape[1], len(tree.exact)))
        self.record("all", "score", scored)
        askers = positions.repeat(counts)
        if len(askers) < room:
            rows, figures = rows[: len(askers)].copy(), figures[:, : len(askers)].copy()
        return Hits(askers, rows, figures[0], figures[1]), done

    def _queries(self, positions: Ints) -> tuple[Floats, Floats]:
        """A row per query, and the lookup rows end to end. A coded field holds where its lookup row starts."""
        request, tree = self.request, self.tree
        if request.queries is request.corpus:
            queries = tree.exact[positions]
        elif len(request.queries) == 1:  # Scalars, where arrays would cost more than the search.
            fields = [request.queries.fields[number] for number in tree.numbers]
            queries = np.array([[f.values[0] if f.metric.difference and len(f.values) else np.nan for f in fields]])
        else:
            queries = np.empty((len(positions), len(tree.numbers)))
            for column, number in enumerate(tree.numbers):
                if number not in tree.coded:
                    queries[:, column] = request.queries.fields[number].numbers(positions)
        lookups, start = [], 0
        for number in self.looked_up:
            codes, places = np.unique(request.queries.fields[number].codes[positions], return_inverse=True)
            starts = np.full(len(codes), np.nan)
            for place, code in enumerate(codes.tolist()):
                if code >= 0:
                    lookups.append(self._lookup_row(number, code))
                    starts[place], start = start, start + len(lookups[-1])
            queries[:, tree.numbers.index(number)] = starts[places]
        return queries, np.concatenate(lookups) if lookups else np.empty(0)

    def _lookup_row(self, number: int, code: int) -> Floats:
        """One query value's similarity to each distinct value of a field."""
        if (row := self._lookup_rows.get((number, code))) is None:
            row = self.request.corpus.fields[number].value_scores(self.request.queries.fields[number].values[code])
            if len(self._lookup_rows) < self._rows_to_keep:
                self._lookup_rows[number, code] = row
        return row


def _plain_fields(corpus: Corpus) -> dict[int, EncodedField]:
    """The fields that are scaled differences, or have so few distinct values that each is scored in advance."""

    def find() -> dict[int, EncodedField]:
        most = min(_MOST_CODES, max(len(corpus) // 16, 16))
        return {
            n: field for n, field in enumerate(corpus.fields) if field.metric.difference or len(field.values) <= most
        }

    return corpus.structure("plain fields", find)
