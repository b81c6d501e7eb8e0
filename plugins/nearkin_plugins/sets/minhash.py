"""Sets as signatures of a fixed length."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, CandidateIndex, Floats, Ragged, Signatures, TableIndex, kernels_pay
from nearkin_plugins.common.banding import BandedIndex, signature_bits
from nearkin_plugins.common.deferred import Deferred
from nearkin_plugins.common.sieves import SignatureSieve
from nearkin_plugins.common.sparse import SETS, keys_of
from nearkin_plugins.sets.cells import OfItems

_SETS_AT_ONCE, _KEYS_IN_THE_CACHE = 2048, 1 << 15
_SYMBOLS_A_MICROSECOND, _FEWEST_SYMBOLS_TO_SIEVE = 2000, 1 << 20
"""A sieve reads half as many bytes as the table does, but takes longer to start."""
_SYMBOL_BITS = 8
_MICROSECONDS_PER_SYMBOL = 5e-5
_SHARE_WORTH_SCORING = 0.02


class MinHash(OfItems):
    """An estimate of `jaccard`: the share of seeded permutations of all items in which two sets have the same first.

    Its standard error is `sqrt(J (1 - J) / permutations)`, at most 0.044 by default. Cells are read as by `jaccard`.

    A set is kept as four bytes for each permutation whatever its size, and a pair costs one comparison for each.
    That pays for sets of hundreds of items or more. Signatures depend on `seed` and not on the fitted rows, and
    are cached where there is a database. A search with `recall` may use bands of them. After Broder (1997).

    >>> round(MinHash(permutations=4096).similarity(["tea", "milk", "jam"], ["milk", "jam", "bread"]), 1)
    0.5
    """

    permutations: int = Field(default=128, ge=1, le=65_536)
    seed: int = 0

    name = "minhash"
    symmetric = True
    identity = True
    triangle = True
    costly_encoding = True
    cached_queries = False

    @property
    def effort(self) -> float:
        return 0.02 + self.permutations / 2000

    def encode(self, values: Array) -> Array:
        return self.sign(SETS.encode(values, self._keys).keys)

    def sign(self, sets: Ragged) -> Array:
        """The signatures of sets of keys."""
        signatures = np.empty((len(sets), self.permutations), np.uint32)
        for start in range(0, len(sets), _SETS_AT_ONCE):
            part = slice(start, start + _SETS_AT_ONCE)
            signatures[part] = self._firsts(sets[part])
        return signatures

    def measure_many(self, a: Any, others: Any) -> Floats:
        shares: Floats = np.count_nonzero(others == a, axis=1) / self.permutations
        return shares

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.measure_many(firsts, seconds)

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        if not kernels_pay(len(queries) * others.size / _SYMBOLS_A_MICROSECOND):
            return None
        table = np.empty((len(queries), len(others)))
        _agreements.compiled(np.ascontiguousarray(queries), np.ascontiguousarray(others), table)
        return table

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        if encoded.size < _FEWEST_SYMBOLS_TO_SIEVE:
            return TableIndex(self, encoded, exact=True)
        return SignatureSieve(self, encoded, np.arange(self.permutations, -1, -1) / self.permutations)

    def approximate_index(self, encoded: Any, recall: float, signatures: Signatures) -> CandidateIndex:
        # Two signatures agree at a place drawn at random just as often as their similarity says.
        places = keys_of(range(permutations_for(recall))) % self.permutations
        return banded(self, encoded, recall, lambda batch: batch[:, places], _MICROSECONDS_PER_SYMBOL * encoded.size)

    def _firsts(self, sets: Ragged) -> Array:
        """The low bits of each set's least key, under each permutation."""
        # The keys are already hashes, so to multiply by an odd number, modulo 2^64, shuffles them well enough.
        step = 1 + _KEYS_IN_THE_CACHE // len(sets.data)
        shuffles = (self._multipliers[at : at + step, None] * sets.data for at in range(0, self.permutations, step))
        return np.concatenate([np.minimum.reduceat(keys, sets.offsets[:-1], axis=1) for keys in shuffles]).T

    @cached_property
    def _multipliers(self) -> Array:
        return keys_of([(self.seed, number) for number in range(self.permutations)]) | 1


@Deferred
def _agreements(queries: Array, others: Array, table: Floats) -> None:
    for row in range(len(others)):
        for query in range(len(queries)):
            count = np.int32(0)
            for place in range(others.shape[1]):
                count = np.int32(count + (queries[query, place] == others[row, place]))
            table[query, row] = count / others.shape[1]


def permutations_for(recall: float) -> int:
    return signature_bits(recall) // _SYMBOL_BITS


def banded(
    metric: nk.Metric, encoded: Any, recall: float, sign: Callable[[Any], Array], exact_cost: float
) -> CandidateIndex:
    """An LSH index on one byte of each permutation, which unlike sets also share, by chance, one time in 256."""

    def symbols(signatures: Array) -> Array:
        return (signatures >> (32 - _SYMBOL_BITS)).astype(np.uint8)

    return BandedIndex(
        metric,
        encoded,
        recall,
        sign=lambda queries: symbols(sign(queries)),
        symbol_bits=_SYMBOL_BITS,
        agreement=lambda similarity: similarity + (1 - similarity) / 2**_SYMBOL_BITS,
        exact_cost=exact_cost,
        budget=_SHARE_WORTH_SCORING,
    )
