"""Texts as clouds of word vectors."""

import os
from collections import Counter
from functools import cached_property, partial
from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import field_validator

import nearkin as nk
from nearkin.kit import Array, Bundle, CandidateIndex, Column, Floats, Ints, LocalFile, Ragged, Stats, brief, each
from nearkin_plugins.common.best_first import BestFirst
from nearkin_plugins.common.transport import effort_of, least_works
from nearkin_plugins.documents.vectors import LARGEST_COORDINATE, WordVectors, changed, from_file, from_mapping
from nearkin_plugins.documents.words import words_of

_ROUNDING = 1e-13
_WORDS_OF_A_SENTENCE = 20


class WordMover(nk.Distance):
    """The least distance that one text's words must travel, on average, to become the other's.

    Each word carries its share of its text, and distance is Euclidean between word vectors. Texts with no word in
    common are near if their words are. The similarity is the curve of that distance.

    `vectors` maps words to vectors, or is the path of a word2vec or GloVe text file. Only the lines in use are held
    in memory. A stored index needs the same file, and refuses one that has changed.

    Words are found as by `tfidf`. Any word with a vector counts, whether or not the fitted texts had it. The rest are
    left out, and a text that has no other is missing. Common words are not dropped, unless `vectors` lacks them.

    A pair is a transport problem: microseconds for sentences, and up to cubic in the distinct words, of which the two
    counts may multiply to 4 million. Searches skip most pairs by the distance of their centroids, and then by moving
    each word to its nearest. Where they multiply to over 1,024, it needs the `transport` extra. After Kusner, Sun,
    Kolkin and Weinberger (2015).

    >>> mover = WordMover(vectors={"cat": [0, 0], "dog": [3, 4], "naps": [90, 90]})
    >>> mover.measure("The cat naps", "A dog naps")
    2.5
    """

    vectors: Annotated[dict[str, list[float]] | str, LocalFile()]

    name = "word_mover"
    symmetric = True
    identity = True
    triangle = True
    accepts_gaps = True

    @property
    def effort(self) -> float:
        return 0.5 + effort_of(self.stats.get("words", _WORDS_OF_A_SENTENCE))

    @field_validator("vectors", mode="before")
    @classmethod
    def _path_as_text(cls, given: Any) -> Any:
        return os.fspath(given) if isinstance(given, os.PathLike) else given

    @field_validator("vectors")
    @classmethod
    def _check_mapping(cls, given: dict[str, list[float]] | str) -> Any:
        if isinstance(given, dict):
            if not (width := len(next(iter(given.values()), []))):
                raise ValueError("it needs at least one word, with at least one number")
            for word, point in given.items():
                if len(point) != width or not np.abs(point).max() <= LARGEST_COORDINATE:
                    raise ValueError(f"the vector of {brief(word)} is not {width} finite numbers")
        return given

    def parse(self, cell: Any) -> str | None:
        return _known_words(self._vectors, cell)

    def read(self, column: Column) -> Column:
        return column.map(partial(_known_words, self._vectors))

    def learn(self, column: Column) -> Stats:
        words = {"words": sum(text.count(" ") + 1 for text in column) // len(column)} if len(column) else {}
        return {"fingerprint": self._vectors.fingerprint, **words}

    def encode(self, values: Array) -> Bundle:
        vectors = self._vectors
        bags = [sorted(Counter(map(vectors.numbers.__getitem__, text.split())).items()) for text in values]
        numbers, counts = np.array(list(chain.from_iterable(bags))).T
        words = Ragged.of_lengths(numbers.copy(), list(map(len, bags)))
        counts = Ragged(counts.astype(np.float64), words.offsets)
        # A stored `isomap` or `snn` knows its rows by their encodings' hashes, so these must always round alike.
        centroids = each(
            lambda text: np.add.reduce(vectors.points(text[0]) * text[1][:, None]) / np.add.reduce(text[1]),
            zip(words, counts, strict=True),
        )
        return Bundle(words=words, counts=counts, centroids=np.array(centroids))

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.measure_within(a, others, np.full(len(others), np.inf))

    def measure_within(self, a: Any, others: Any, limits: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        def routes(part: slice) -> tuple[Floats, Ints]:
            words, columns = np.unique(others.words[part].data, return_inverse=True)
            return cdist(vectors.points(a.words), vectors.points(words)), columns

        vectors = self._vectors
        return least_works(a.counts, others.counts, routes, limits)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return BestFirst(self, encoded)

    def lower_bounds(self, a: Any, others: Any) -> Floats:
        from scipy.spatial.distance import cdist

        distances: Floats = cdist(a.centroids[None], others.centroids)[0]
        return distances - _ROUNDING * (distances + np.linalg.norm(a.centroids))

    @property
    def _vectors(self) -> WordVectors:
        """Until it is fitted, a metric follows its file, so that a stack can be fitted again after a change."""
        return from_file(self.vectors) if isinstance(self.vectors, str) and not self.stats else self._frozen_vectors

    @cached_property
    def _frozen_vectors(self) -> WordVectors:
        if isinstance(self.vectors, dict):
            return from_mapping(self.vectors)
        found = from_file(self.vectors)
        if found.fingerprint != self.stats["fingerprint"]:
            raise changed(self.vectors)
        return found


def _known_words(vectors: WordVectors, cell: Any) -> str | None:
    return " ".join(word for word in words_of(cell) if word in vectors.numbers) or None
