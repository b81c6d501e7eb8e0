"""What the metrics on text and on lists of tokens share."""

import math
from collections.abc import Mapping, Set
from functools import cache
from typing import Any, ClassVar

import numpy as np

import nearkin as nk
from nearkin.kit import (
    Array,
    Bundle,
    CandidateIndex,
    Column,
    Floats,
    Ints,
    Stats,
    brief,
    interruptibly,
    label,
    plain_cell,
    text,
)
from nearkin_plugins.common.cells import LISTS, ascii_lines
from nearkin_plugins.common.cleaning import Cleaned, screened
from nearkin_plugins.strings.symbols import as_strings, encode_sequences

_CUTOFF_SLACK = 1e-6
"""RapidFuzz turns a cut-off into a count of edits, and may round a score that just reaches it to 0."""
_LENGTH_OF_A_NAME = 16
_WORTH_JOINING = 8
_STEPS_OF_PARSING = ("parse", "cleaned", "is_missing")


class SequenceMetric(Cleaned):
    """Compares text by its characters, or lists by their tokens, with one of RapidFuzz's scorers.

    Values are compared as written, and the empty one is a value. With `fold`, letter case and surrounding
    spaces are ignored, and blank text is missing.
    """

    fold: bool = False

    scorer: ClassVar[str]
    """The module in `rapidfuzz.distance`."""
    figure: ClassVar[str] = "distance"
    """The function in that module which gives the measure."""
    pairs_in_order: ClassVar[bool] = True
    """Whether `ceilings` holds for the length of a common subsequence, and not only for the symbols in common."""
    identity = True

    @property
    def symmetric(self) -> bool:
        return True

    @property
    def unweighted(self) -> bool:
        """Whether it is its scorer's plain measure, which the kernel for short texts has too."""
        return not self.scorer_options()

    @property
    def effort(self) -> float:
        return 0.05 + self.cost_of_length(self.stats.get("length", _LENGTH_OF_A_NAME))

    def cost_of_length(self, length: int) -> float:
        """Microseconds for two sequences this long. Most scorers take 64 symbols of one at a time."""
        return 0.003 * length * (1 + length // 64)

    def ceilings(self, length: int, lengths: Ints, shared: Ints) -> Floats:
        """The best similarity between sequences of these lengths, if only `shared` symbols can be paired."""
        return share(shared, np.maximum(length, lengths))

    @screened
    def parse(self, cell: Any) -> str | tuple[str, ...] | None:
        if isinstance(cell, str):
            if (cleaned := self.cleaned(cell)) is None:
                return None
            return label(cleaned) if self.fold else text(cleaned)
        if isinstance(cell, Set | Mapping):
            raise nk.NearkinError(f"{brief(cell)} has no order. Give text or a list, or compare it with 'jaccard'.")
        if isinstance(cell, LISTS):
            return tuple(self._token(token, position) for position, token in enumerate(cell))
        return self.parse(text(cell))

    def read(self, column: Column) -> Column:
        if any(getattr(type(self), step) is not getattr(SequenceMetric, step) for step in _STEPS_OF_PARSING):
            return super().read(column)
        if not (self.fold or self.missing or self.ignore) and ascii_lines(column) is not None:
            return column
        at_once = self.cleaned_texts(column, self.fold) if len(column.values) >= _WORTH_JOINING else None
        return super().read(column) if at_once is None else at_once

    def learn(self, column: Column) -> Stats:
        return {"length": sum(map(len, column.values.tolist())) // max(len(column.values), 1)}

    def encode(self, values: Array) -> Bundle:
        return encode_sequences(values)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self._scores(self.figure, a, others)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self._scores("normalized_similarity", a, others)

    def similarity_above(self, a: Any, others: Any, floors: Floats) -> Floats:
        cutoff = max(float(floors.min(initial=1.0)) - _CUTOFF_SLACK, 0.0)
        return self._scores("normalized_similarity", a, others, cutoff)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        return self._in_bulk("cpdist", firsts, seconds, int(firsts.length @ seconds.length))

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        return self._in_bulk("cdist", queries, others, int(queries.length.sum()) * int(others.length.sum()))

    def upper_bounds(self, a: Any, others: Any) -> Floats:
        return self.ceilings(a.length, others.length, np.minimum(a.length, others.length))

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        from nearkin_plugins.strings.index import SymbolCounts

        return SymbolCounts(self, encoded)

    def scorer_options(self) -> dict[str, Any]:
        return {}

    def _scores(self, function: str, a: Bundle, others: Bundle, cutoff: float | None = None) -> Floats:
        query, choices = as_strings(a, others)
        process, scorer = _from_rapidfuzz(self.scorer, function)
        options: dict[str, Any] = {"scorer_kwargs": self.scorer_options(), "score_cutoff": cutoff, "dtype": np.float64}
        # Roughly that of one pair with as many symbols to compare.
        time = self.cost_of_length(math.isqrt(len(query) * int(others.length.sum())))
        scores: Floats = interruptibly(time, process.cdist, [query], choices, scorer=scorer, **options)[0]
        return scores

    def _in_bulk(self, function: str, firsts: Bundle, seconds: Bundle, symbol_pairs: int) -> Floats | None:
        """One call for many queries. Lists of tokens cannot share one, since each query renames them."""
        if np.count_nonzero(firsts.packed) or np.count_nonzero(seconds.packed):
            return None
        process, scorer = _from_rapidfuzz(self.scorer, "normalized_similarity")
        texts = firsts.text.tolist(), seconds.text.tolist()
        time, compare = self.cost_of_length(math.isqrt(symbol_pairs)), getattr(process, function)
        scores: Floats = interruptibly(
            time, compare, *texts, scorer=scorer, scorer_kwargs=self.scorer_options(), dtype=np.float64
        )
        return scores

    def _token(self, token: Any, position: int) -> str:
        if (token := plain_cell(token)) is None:
            raise nk.NearkinError(f"The token at position {position} is missing. Fill it in, or drop it.")
        return (label(token) or "") if self.fold else text(token)


@cache
def _from_rapidfuzz(scorer: str, function: str) -> tuple[Any, Any]:
    from rapidfuzz import distance, process

    return process, getattr(getattr(distance, scorer), function)


def share(part: Array, whole: Array | int) -> Floats:
    """`part / whole`, where nothing out of nothing is everything."""
    shares: Floats = np.where(whole == 0, 1.0, part / np.maximum(whole, 1))
    return shares
