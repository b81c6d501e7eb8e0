"""What the metrics on names, addresses and codes share: texts as words, of which the rare ones weigh more."""

from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nearkin.kit import Array, Bundle, CandidateIndex, Column, Floats, Ints, Ragged, Stats, label
from nearkin_plugins.common.cleaning import Lenient, screened, without
from nearkin_plugins.common.sparse import in_parts
from nearkin_plugins.documents.words import words_of

LENGTH, KEY, WEIGHT, NUMBERED = range(4)
"""What is encoded of each word."""

_MOST_WORDS = 64
_STEPS_OF_WEIGHT = 1000
_END = 4
"""A typo leaves one end of a word alone, so each end is a token too."""
_BASE = np.uint64(0x9E3779B97F4A7C15)


class Form(NamedTuple):
    """How two words with digits are compared."""

    slip: float = 1.0
    """What is left of their likeness if they differ. House 731 is no misspelling of house 730."""
    tails: bool = False
    """Whether the longer may have a prefix, such as a dialling code or a century."""
    swaps: bool = False
    """Whether the last two pairs of digits may have changed places."""


class WordsMetric(Lenient):
    """Pairs each word of one text with its most alike in the other. A subclass says what the `words` are."""

    form: ClassVar[Form] = Form(slip=0.5)
    symmetric = True
    identity = True

    @property
    def effort(self) -> float:
        words: float = self.stats.get("words", 2)
        return 0.15 + 0.05 * words**2

    def words(self, written: str) -> list[str]:
        """The words of a text that has no capitals and no accents."""
        return written.split() if written.replace(" ", "").isalnum() else words_of(written.replace("'", ""))

    @screened
    def parse(self, cell: Any) -> str | None:
        if (written := label(cell)) is None:
            return None
        plain = written if written.isascii() else without(["accents"], written).replace("’", "'")
        return " ".join(self.words(plain)[:_MOST_WORDS]) or None

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        words = in_parts(_spelt, column.values).words
        keys, places = np.unique(words.data[:, KEY], return_inverse=True)
        holders = np.bincount(places, column.counts[words.owners])
        mean = round(float(holders.sum()) / len(column), 1)
        return {"rows": len(column), "words": mean, "keys": keys[holders > 1], "holders": holders[holders > 1]}

    def encode(self, values: Array) -> Bundle:
        spelt = in_parts(_spelt, values)
        if "rows" in self.stats:
            known, weights = self._weights
            places = known[:-1].searchsorted(keys := spelt.words.data[:, KEY])
            spelt.words.data[:, WEIGHT] = weights[np.where(known[places] == keys, places, -1)]
        return spelt

    def measure_many(self, a: Any, others: Any) -> Floats:
        lone = a.points, np.array([0, len(a.points)]), a.words, np.array([0, len(a.words)])
        return self._compare(lone, _arrays(others))

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self._compare(_arrays(firsts), _arrays(seconds))

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        from nearkin_plugins.strings.records.index import UsualLength

        return UsualLength.over(self, encoded)

    def tokens_of(self, encoded: Any) -> Ragged:
        """Each word, and the two ends of a long one."""
        words, points = encoded.words.data, encoded.points.data
        stops, long = np.cumsum(words[:, LENGTH]), words[:, LENGTH] > _END
        tokens = np.zeros((len(words), 3), np.int64)
        tokens[:, 0] = words[:, KEY]
        for end, starts in enumerate([stops[long] - words[long, LENGTH], stops[long] - _END], 1):
            keys = np.full(len(starts), end, np.uint64)
            for place in range(_END):
                keys = (keys + points[starts + place]) * _BASE
            tokens[long, end] = keys.view(np.int64)
        held = np.column_stack([np.ones_like(long), long, long])
        return Ragged(tokens[held], np.append(0, np.cumsum(1 + 2 * long))[encoded.words.offsets])

    def _compare(self, firsts: tuple[Array, ...], seconds: tuple[Array, ...]) -> Floats:
        from nearkin_plugins.strings.records.kernels import similarities

        return similarities(firsts, seconds, self.form, _MOST_WORDS)

    @cached_property
    def _weights(self) -> tuple[Ints, Ints]:
        """The fitted keys and their weights, with a last entry that stands for every other key."""
        rarities = np.log1p(self.stats["rows"] / np.append(self.stats["holders"], 2))
        return np.append(self.stats["keys"], 0), np.ceil(_STEPS_OF_WEIGHT * rarities).astype(np.int64)


def _spelt(texts: Any) -> Bundle:
    """Texts as the `points` of their characters, without the spaces, and a row for each of their `words`."""
    points = np.frombuffer("\n".join([*texts, ""]).encode("utf-32-le", "surrogatepass"), "<u4")
    stops = (breaks := points <= ord(" ")).nonzero()[0]
    last_words, points = (points[stops] == ord("\n")).nonzero()[0], points[~breaks]
    ends, offsets = np.zeros(len(stops) + 1, np.int64), np.zeros(len(last_words) + 1, np.int64)
    ends[1:], offsets[1:] = stops - np.arange(len(stops)), last_words + 1
    starts, lengths, words = ends[:-1], ends[1:] - ends[:-1], np.ones((len(stops), 4), np.int64)
    if len(words):
        powers = np.full(lengths.max(), _BASE).cumprod().take(np.arange(len(points)) - starts.repeat(lengths))
        words[:, LENGTH], words[:, KEY] = lengths, np.add.reduceat(powers * points, starts).view(np.int64)
        words[:, NUMBERED] = np.logical_or.reduceat(points - np.uint32(ord("0")) < 10, starts)
    return Bundle(points=Ragged(points, ends[offsets]), words=Ragged(words, offsets))


def _arrays(batch: Bundle) -> tuple[Array, ...]:
    return batch.points.data, batch.points.offsets, batch.words.data, batch.words.offsets
