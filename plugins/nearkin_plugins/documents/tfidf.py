"""Texts as weighted counts of their words or trigrams."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from nearkin.kit import Array, Bundle, Column, Floats, Ints, Ragged, Stats, Suggestion, objects, plain_cell
from nearkin_plugins.common.cells import LISTS
from nearkin_plugins.common.cleaning import Cleaned, screened
from nearkin_plugins.common.guessing import given, placeholders, some_texts, text_offer
from nearkin_plugins.common.sorting import distinct
from nearkin_plugins.common.sparse import COSINE, Keys, Ratio, SparseMetric, in_parts, kept
from nearkin_plugins.documents.words import words_of

_DAMPINGS = {"none": np.positive, "sqrt": np.sqrt, "log": np.log1p}
_BITS_OF_A_CHARACTER = 21
_FEW_KEYS, _TEXTS_TO_A_TALLY = 2000, 8192
_FEWEST_WORDS_IN_LONG_TEXT = 5
_FEWEST_CHARACTERS_IN_LONG_TEXT = 40
_MOST_LABELS, _ROWS_TO_A_LABEL = 20, 10
"""A few sentences that keep coming back are the answers on a form."""
_STRENGTH = 2.9
"""Below the offers for lists and mappings, which read as long text when they are written in JSON."""


class _Texts(np.ndarray[Any, Any]):
    """A column's texts, which take their counts, and the keys of their words, from `learn` to `encode`.

    Counting is most of the work of each.
    """

    counted: tuple[Bundle, Keys] | None = None


class Tfidf(Cleaned, SparseMetric, keep_shortcuts=True):
    """The cosine of two texts' token weights, `f(count) * log(n / n_i)`, where `n_i` of `n` fitted rows have token i.

    - `damping` is f: "log" for `log(1 + count)`, "sqrt", or "none".
    - `idf=False` leaves out the second factor, as does an unfitted metric.
    - `tokens` is "words", or "trigrams" of characters, which forgive typos and suit scripts that have no spaces.
    - `form="tanimoto"` gives `x.y / (x.x + y.y - x.y)`, which also minds the texts' lengths.

    Words are case-folded runs of letters, digits and combining marks, and a text with none is missing. Trigrams run
    over the words with one space around each. Several `columns`, of which some may be empty, are read as one text.
    An unseen token has `n_i = 1`. A text whose tokens are all in every fitted row would weigh nothing, so it keeps
    its damped counts: it is like others of its kind, and scores 0 against the rest.

    A pair costs time in proportion to its tokens. Large searches use exact inverted lists. After Sparck Jones (1972).

    >>> tfidf = Tfidf(damping="none").fit(["red red apple", "red pear", "green fig", "green plum"])
    >>> round(tfidf.similarity("red red apple", "Red pear!"), 3)
    0.316
    """

    damping: Literal["none", "sqrt", "log"] = "log"
    idf: bool = True
    tokens: Literal["words", "trigrams"] = "words"
    form: Literal["cosine", "tanimoto"] = "cosine"

    name = "tfidf"
    accepts_gaps = True

    @property
    def effort(self) -> float:
        return 0.4 if self.tokens == "words" else 1.3

    @property
    def ratio(self) -> Ratio:
        return COSINE if self.form == "cosine" else Ratio("products", "union")

    @screened
    def parse(self, cell: Any) -> str | None:
        if self.missing or self.ignore:
            parts = map(plain_cell, cell) if isinstance(cell, LISTS) else [cell]
            cell = [self.cleaned(part) for part in parts if part is not None]
        return " ".join(words_of(cell)) or None

    def read(self, column: Column) -> Column:
        if self.missing or self.ignore or column.types != {str} or type(self).parse is not Tfidf.parse:
            column = super().read(column)
        else:
            texts = objects(list(map(" ".join, map(words_of, column.values.tolist()))))
            column = Column(texts, column.codes).keep(texts.astype(bool))
        return Column(column.values.view(_Texts), column.codes) if len(column.values) else column

    def learn(self, column: Column) -> Stats:
        return self.merge([self.summarize(column)]) if len(column) else {}

    def summarize(self, column: Column) -> tuple[int, list[tuple[Array, Array]]]:
        """The number of rows, and for each portion of them its tokens and how many rows hold each."""
        if not self.idf:
            return len(column), []
        counts = self._counts(column.values, known := Keys())
        if isinstance(column.values, _Texts):
            column.values.counted = counts, known
        tokens, rows = counts.keys, column.counts
        parts = (slice(start, start + _TEXTS_TO_A_TALLY) for start in range(0, len(tokens), _TEXTS_TO_A_TALLY))
        return len(column), [_tally(tokens[part].data, rows[part].repeat(tokens[part].lengths)) for part in parts]

    def merge(self, summaries: Sequence[Any]) -> Stats:
        if not self.idf:
            return {}
        tallies = [tally for _, tallies in summaries for tally in tallies]
        keys, holders = _tally(*map(np.concatenate, zip(*tallies, strict=True)))
        # A token of one row weighs the same as an unseen one, and about half of all words are such.
        return {"rows": sum(rows for rows, _ in summaries), "keys": keys[holders > 1], "holders": holders[holders > 1]}

    def encode(self, values: Array) -> Bundle:
        counts, known = getattr(values, "counted", None) or (self._counts(values, self._keys), {})
        self._keys.update(known)
        self._keys.trim()
        return in_parts(self._weights, counts)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if not (cells := some_texts(column)):
            return None
        if len(column.values) <= min(_MOST_LABELS, column.present.sum() / _ROWS_TO_A_LABEL):
            return None
        options: dict[str, Any]
        length = np.mean([len(cell.split()) for cell in cells])
        if length >= _FEWEST_WORDS_IN_LONG_TEXT:
            options, reason = {}, f"it holds text of about {length:.0f} words"
        elif np.mean([len(cell) * (not cell.isascii()) for cell in cells]) >= _FEWEST_CHARACTERS_IN_LONG_TEXT:
            options, reason = {"tokens": "trigrams"}, "it holds long text with few spaces"
        else:
            return None
        accents = [] if all(map(str.isascii, cells)) else ["accents"]
        return text_offer(
            cls(**options, **given(missing=placeholders(column), ignore=accents)), column, reason, _STRENGTH
        )

    @cached_property
    def _keys(self) -> Keys:
        """Those of the words met so far, since to hash a word takes far longer than to look it up."""
        return Keys()

    def _counts(self, texts: Array, known: Keys) -> Bundle:
        tokens = partial(_word_keys, known) if self.tokens == "words" else _trigram_keys
        return in_parts(lambda some: COSINE.assemble(tokens(some.tolist())), np.asarray(texts, object))

    def _weights(self, counts: Bundle) -> Bundle:
        keys, damped = counts.keys, _DAMPINGS[self.damping](counts.amounts.data)
        weights = damped * self._rarities(keys.data) if "rows" in self.stats else damped
        if np.count_nonzero(weights) < len(weights):
            weightless = np.add.reduceat(weights, keys.offsets[:-1]) == 0
            weights = np.where(weightless[keys.owners], damped, weights)
            keys, weights = kept(keys, weights > 0), weights[weights > 0]
        return self.ratio.bundle(keys, weights)

    def _rarities(self, keys: Ints) -> Floats:
        known, rarities = self._rarity_table
        keys, ranks = distinct(keys) if len(keys) > _FEW_KEYS else (keys, slice(None))
        places = known[:-1].searchsorted(keys)
        places[known[places] != keys] = -1
        return rarities[places][ranks]

    @cached_property
    def _rarity_table(self) -> tuple[Ints, Floats]:
        """The fitted keys and their `log(n / n_i)`, with a last entry that stands for every other key."""
        return np.append(self.stats["keys"], 0), np.log(self.stats["rows"] / np.append(self.stats["holders"], 1))


def _tally(keys: Ints, amounts: Array) -> tuple[Ints, Array]:
    vocabulary, places = distinct(keys)
    return vocabulary, np.bincount(places, amounts)


def _word_keys(known: Keys, texts: list[str]) -> Ragged:
    # The garbage collector soon forgets tuples of text, where as many lists would set off a full collection.
    return known.of_each(list(map(tuple, map(str.split, texts))))


def _trigram_keys(texts: list[str]) -> Ragged:
    """Three code points fit in one key, so these need no hashing."""
    points = np.frombuffer(f" {'  '.join(texts)} ".encode("utf-32-le"), "<u4").astype(np.int64)
    keys = (points[:-2] << _BITS_OF_A_CHARACTER | points[1:-1]) << _BITS_OF_A_CHARACTER | points[2:]
    # Keys are sieved by their low bits, so fold all three characters into those. This is one-to-one.
    trigrams = Ragged.of_lengths(keys ^ (keys >> 16) ^ (keys >> 32), list(map(len, texts)))
    if len(texts) != 1:  # Two trigrams span each border between texts.
        trigrams.data = trigrams.data[np.arange(trigrams.offsets[-1]) + 2 * trigrams.owners]
    return trigrams
