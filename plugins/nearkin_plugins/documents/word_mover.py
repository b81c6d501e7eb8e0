"""Texts as clouds of word vectors."""

import os
from collections import Counter
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import field_validator

import nearkin as nk
from nearkin.kit import (
    SLACK,
    Array,
    Bundle,
    Column,
    Floats,
    LocalFile,
    Ragged,
    Stats,
    brief,
    checkpoint,
    each,
    repositioned,
)
from nearkin_plugins.common.transport import least_work, relaxed_work, require_solvable
from nearkin_plugins.documents.vectors import LARGEST_COORDINATE, WordVectors, changed, from_file, from_mapping
from nearkin_plugins.documents.words import words_of

_ROUNDING = 1e-13


class WordMover(nk.Distance):
    """The least distance that one text's words must travel, on average, to become the other's.

    Each word carries its share of its text, and distance is Euclidean between word vectors. Texts with no word in
    common are near if their words are. The similarity is the curve of that distance.

    `vectors` maps words to vectors, or is the path of a word2vec or GloVe text file. Only the lines in use are held
    in memory. A stored index needs the same file, and refuses one that has changed.

    Words are found as by `tfidf`. Any word with a vector counts, whether or not the fitted texts had it. The rest are
    left out, and a text that has no other is missing. Common words are not dropped, unless `vectors` lacks them.

    A pair is a transport problem: about 0.2 ms for sentences, and up to cubic in the distinct words, of which the two
    counts may multiply to 4 million. Searches skip most pairs by the distance of their centroids, and then by moving
    each word to its nearest. It needs the `transport` extra. After Kusner, Sun, Kolkin and Weinberger (2015).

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
    effort = 250.0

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
        return {"fingerprint": self._vectors.fingerprint}

    def encode(self, values: Array) -> Bundle:
        vectors = self._vectors
        bags = [sorted(Counter(vectors.numbers[word] for word in text.split()).items()) for text in values]
        words = Ragged.of([[number for number, _ in bag] for bag in bags], np.int64)
        counts = Ragged.of([[count for _, count in bag] for bag in bags], np.float64)
        centroids = each(
            lambda text: np.average(vectors.points(text[0]), axis=0, weights=text[1]),
            zip(words, counts, strict=True),
        )
        return Bundle(words=words, counts=counts, centroids=np.array(centroids))

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.measure_within(a, others, np.full(len(others), np.inf))

    def measure_within(self, a: Any, others: Any, limits: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        distances, vectors = np.full(len(others), np.inf), self._vectors
        if not len(others):
            return distances
        each(partial(require_solvable, len(a.words)), others.words.lengths.tolist())
        words, columns = np.unique(others.words.data, return_inverse=True)
        costs, routes = cdist(vectors.points(a.words), vectors.points(words)), Ragged(columns, others.words.offsets)
        hopeful = np.flatnonzero(relaxed_work(a.counts, others.counts, costs, columns) <= limits * (1 + SLACK))
        with repositioned(hopeful.__getitem__):
            distances[hopeful] = each(lambda b: _work(a, others[b], costs[:, routes[b]]), hopeful)
        return distances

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


def _work(a: Bundle, b: Bundle, costs: Floats) -> float:
    checkpoint()
    # One order for each pair makes the two directions agree to the last bit.
    if (a.words.tobytes(), a.counts.tobytes()) > (b.words.tobytes(), b.counts.tobytes()):
        a, b, costs = b, a, costs.T
    return least_work(a.counts, b.counts, np.ascontiguousarray(costs))
