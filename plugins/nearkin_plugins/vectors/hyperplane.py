import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from pydantic import Field, FiniteFloat

import nearkin as nk
from nearkin.kit import Array, CandidateIndex, CellError, Floats, Ints, in_chunks, one_blas_thread, usable_cores
from nearkin_plugins.common.sieves import SignatureSieve
from nearkin_plugins.vectors.arithmetic import blockwise, directions, dots, rows_in_cache
from nearkin_plugins.vectors.directions import AngleMetric

_PRODUCTS_AT_ONCE = 1 << 18
_PRODUCTS_WORTH_CACHING = 1 << 18
"""A signature that takes fewer is computed as fast as it is fetched from a database."""


class Hyperplane(AngleMetric):
    """The angle between vectors, estimated from signatures of `bits` bits (Charikar, 2002).

    A bit is 1 where the vector's dot product with that bit's plane is positive. The planes are drawn from
    `seed`, or given as `planes`. The measure is pi times the share of bits that differ, with a standard
    error of at most `pi / (2 sqrt(bits))`, and the similarity is its cosine, or 0 if that is negative.
    With `center`, it estimates `pearson` rather than `cosine`. A vector with no direction is missing.

    A pair costs one step per 64 bits, however long the vectors are. For exact scores from a fast search,
    use `cosine` and ask the search for a `recall`.

    >>> round(Hyperplane(planes=[[3, 1, 6], [-5, 3, 2]]).measure([2, 1, 0], [0, 0, 1]), 4)
    1.5708
    """

    name = "hyperplane"
    bits: int = Field(default=256, ge=1, le=65_536)
    seed: int = Field(default=0, ge=0, lt=2**32)
    planes: list[list[FiniteFloat]] | None = Field(default=None, min_length=1)
    center: bool = False

    @property
    def effort(self) -> float:
        return 0.03 + self._bit_count / 40_000

    cached_queries = False

    @property
    def costly_encoding(self) -> bool:
        return self._bit_count * int(self.stats.get("dimensions", 0)) >= _PRODUCTS_WORTH_CACHING

    def model_post_init(self, context: Any) -> None:
        if self.planes is None:
            return
        if self.model_fields_set & {"bits", "seed"}:
            raise nk.NearkinError("give either `planes`, or `bits` and `seed` to draw them")
        if len(set(map(len, self.planes))) > 1 or not all(map(any, self.planes)):
            raise nk.NearkinError("`planes` are lists of one length, none of them all zeros")

    def encode(self, values: Array) -> Array:
        """The bits, packed into 64-bit words."""
        rows = self.matrix(values)
        normals, coarse = _random_normals(self.bits, rows.shape[1], self.seed) if self.planes is None else self._given
        if rows.shape[1] != normals.shape[1]:
            raise CellError(f"The vector has length {rows.shape[1]}, but `planes` are for length {normals.shape[1]}.")
        step = max(64, _PRODUCTS_AT_ONCE // max(normals.shape))

        def sign(start: int, stop: int) -> tuple[Array, int]:
            return _sides(directions(rows[start:stop], self.center), normals, coarse), stop

        if len(rows) == 1:
            return sign(0, 1)[0]
        with one_blas_thread:  # Its own threads would go on spinning, and take cores from the search that follows.
            return np.concatenate(list(in_chunks(sign, len(rows), step, usable_cores() if len(rows) > 8 * step else 1)))

    def measure_many(self, a: Any, others: Any) -> Floats:
        return _differing(a, others) / self._bit_count * np.pi

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self._by_count[_differing(a, others)]

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.similarity_many(firsts, seconds)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return SignatureSieve(self, encoded, self._by_count)

    @cached_property
    def _given(self) -> tuple[Floats, Array]:
        return _normals(np.array(self.planes))

    @cached_property
    def _by_count(self) -> Floats:
        angles = np.arange(self._bit_count + 1) / self._bit_count * np.pi
        return np.where(angles < np.pi / 2, np.cos(angles), 0.0)

    @property
    def _bit_count(self) -> int:
        return self.bits if self.planes is None else len(self.planes)


def _differing(firsts: Array, seconds: Array) -> Ints:
    counts: Ints = np.einsum("ij->i", np.bitwise_count(firsts ^ seconds), dtype=np.int64)
    return counts


def _normals(planes: Floats) -> tuple[Floats, Array]:
    """At length 1: as rows, and in float32 as columns."""
    normals = directions(planes, center=False)
    return normals, normals.T.astype(np.float32, order="C")


@lru_cache(maxsize=4)
def _random_normals(count: int, dimensions: int, seed: int) -> tuple[Floats, Array]:
    # Stored signatures outlive versions of numpy, and only this generator's stream is frozen.
    return _normals(np.random.RandomState(seed).standard_normal((count, dimensions)))


def _sides(units: Floats, normals: Floats, coarse_normals: Array) -> Array:
    """Which side of each plane each unit vector is on, as packed bits."""
    products = units.astype(np.float32) @ coarse_normals
    error = math.expm1((units.shape[1] + 4) * 2.0**-24)
    positive = products > error
    # Near a plane, BLAS could put a vector on either side, depending on the batch. On a plane, the bit is 0.
    if len(close := ((products >= -error) ^ positive).ravel().nonzero()[0]):
        count, step = len(normals), rows_in_cache(units.shape[1])
        exact = blockwise(lambda at: dots(units[at // count], normals[at % count]), close, step)
        positive.flat[close] = exact > error * 2.0**-28
    words = np.zeros((len(units), -(-len(normals) // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-len(normals) // 8)] = np.packbits(positive, axis=1)
    return words
