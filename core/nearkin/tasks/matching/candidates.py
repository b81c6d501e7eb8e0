"""The pairs that are worth comparing, found with no blocking rule and at a cost in proportion to the rows.

A row is the set of its fields' tokens, of which the rare ones weigh more. Each pass sorts the rows by their first few
tokens in a new random order, and compares each row with the next few. Rows that share much are often sorted side by
side, even if no single token of theirs is rare. A row keeps the best that it meets. This is an LSH forest (Bawa, Condie
and Ganesan, 2005) that is read as a sorted neighbourhood (Hernandez and Stolfo, 1995).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.contracts.abilities import HasTokens
from nearkin.data.arrays import Array, Ints
from nearkin.data.encoded import Ragged
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.field import EncodedField
from nearkin.tasks.matching.crew import Crew

_NEAREST = 16
_PASSES = 32
_MEETINGS_IN_A_PASS, _WINDOWS = 200_000, (4, 64)
_PAIRS, _PAIRS_PER_ROW = 1_000_000, 4
"""The best million pairs are kept, or four for each row if that is more."""
_TOKENS_OF_A_FIELD = 15
"""A longer value weighs no more than one of so many tokens, or a description would drown a phone number."""
_MOST_THREADS = 8


class Candidates(NamedTuple):
    """Pairs of rows, each once and with the lower row first."""

    first: Ints
    second: Ints
    cosines: Array


class _Search(NamedTuple):
    rows: tuple[Ints, Ints, Array]
    """Offsets, tokens and their weights."""
    tokens: int
    left: int | None


def find_candidates(fields: Sequence[EncodedField], rows: Ints, left: int | None, crew: Crew) -> Candidates:
    """Pairs among these ascending `rows`. With `left`, each pair is of a row before that one and a row from it on."""
    from nearkin.tasks.matching import kernels

    search = _Search(*_weighted_tokens(fields, rows), None if left is None else int(rows.searchsorted(left)))
    shares = np.array_split(np.arange(1, _PASSES + 1), min(crew.size, _MOST_THREADS))
    best, *others = crew.map(_passes, search, shares)
    while others:
        kernels.merge(best, others.pop())
    nearest, cosines = best
    most = max(_PAIRS, _PAIRS_PER_ROW * len(rows))
    # Most pairs are listed by both their rows.
    least = np.partition(cosines, -2 * most, axis=None)[-2 * most] if cosines.size > 2 * most else 0
    own, place = np.nonzero((cosines >= least) & (nearest >= 0))
    other = nearest[own, place]
    keys, once = np.unique(np.minimum(own, other) * len(rows) + np.maximum(own, other), return_index=True)
    first, second = np.divmod(keys, len(rows))
    return Candidates(rows[first], rows[second], cosines[own[once], place[once]])


def _passes(search: _Search, seeds: Ints) -> tuple[Ints, Array]:
    from nearkin.tasks.matching import kernels

    count = len(search.rows[0]) - 1
    best = np.full((count, _NEAREST), -1, np.int32), np.full((count, _NEAREST), 1e-9, np.float32)
    window, spread = int(np.clip(_MEETINGS_IN_A_PASS // count, *_WINDOWS)), np.zeros(search.tokens, np.float32)
    for seed in seeds.tolist():
        checkpoint()
        kernels.sort_keys(search.rows, seed, keys := np.empty(count, np.uint64))
        order = np.argsort(keys, kind="stable")
        if search.left is None:
            kernels.meet(search.rows, order, order, np.arange(1, count + 1), window, spread, best)
            continue
        for side in (order < search.left, order >= search.left):
            kernels.meet(
                search.rows, order[side], order[~side], np.cumsum(~side, dtype=np.int64)[side], window, spread, best
            )
    return best


def _weighted_tokens(fields: Sequence[EncodedField], rows: Ints) -> tuple[tuple[Ints, Ints, Array], int]:
    """Each row as a unit vector, without the tokens that no other row has; and the number of tokens.

    A token counts once whichever fields hold it, so columns may repeat each other or be mixed up.
    """
    from scipy.sparse import csr_array

    tokens = [_tokens(field, number) for number, field in enumerate(fields)]
    vocabulary, numbers = np.unique(np.concatenate([each.data for each in tokens]), return_inverse=True)
    vectors = csr_array((len(rows), len(vocabulary)), dtype=np.float32)
    for field, each in zip(fields, tokens, strict=True):
        own, numbers = np.split(numbers, [len(each.data)])
        damping = np.sqrt(_TOKENS_OF_A_FIELD / np.maximum(each.lengths, _TOKENS_OF_A_FIELD), dtype=np.float32)
        offsets = np.append(each.offsets, each.offsets[-1]).astype(np.int32)  # A last, empty value stands for a gap.
        values = csr_array((damping[each.owners], own.astype(np.int32), offsets), (len(each) + 1, len(vocabulary)))
        values.sum_duplicates()
        vectors = vectors.maximum(values[field.codes[rows]])
    holders = np.bincount(vectors.indices, minlength=len(vocabulary))
    vectors.data = (
        np.minimum(vectors.data, 1) * np.log1p(len(rows) / holders.clip(2), dtype=np.float32)[vectors.indices]
    )
    norms = np.sqrt(vectors.power(2).sum(axis=1))
    vectors.data /= np.repeat(norms, np.diff(vectors.indptr))
    shared = vectors[:, np.flatnonzero(holders > 1)]
    shared.sort_indices()
    return (shared.indptr.astype(np.int64), shared.indices.astype(np.int32, copy=False), shared.data), shared.shape[1]


def _tokens(field: EncodedField, number: int) -> Ragged:
    if isinstance(field.metric, HasTokens) and len(field.values):
        return field.metric.tokens_of(field.values)
    plain = isinstance(field.values, np.ndarray) and field.values.ndim == 1 and field.values.dtype != object
    values = np.unique(field.values, return_inverse=True)[1] if plain else np.arange(len(field.values))
    return Ragged(values + (number << 40), np.arange(len(values) + 1))
