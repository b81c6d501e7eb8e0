"""What a plugin may use beyond `nk.Metric`, `nk.Distance` and `nk.Combiner`. The built-ins use nothing else.

A simple metric needs none of it. `__all__` lists the names by purpose, with the commonest first.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin.contracts.abilities import Alignment, Aligns, HasCentroid, HasItems, Item
from nearkin.contracts.candidates import (
    MOST_GROUPS,
    MOST_PAIRS,
    MOST_TIES,
    MOST_TRAITS,
    CandidateIndex,
    Pairs,
    Scored,
    Signatures,
    Traits,
)
from nearkin.contracts.cleaning import Cleaning
from nearkin.contracts.component import LocalFile, Stored
from nearkin.contracts.difference import Difference
from nearkin.contracts.distance import median_magnitude
from nearkin.contracts.fitting import Encoding, encode_column, fit_column, repositioned
from nearkin.contracts.learning import Stats
from nearkin.contracts.products import ProductIndex
from nearkin.contracts.suggestion import Suggestion
from nearkin.contracts.tables import TableIndex
from nearkin.data.arrays import SLACK, Array, Floats, Ints, Mask
from nearkin.data.cells import digest, digests, label, plain_cell, text
from nearkin.data.column import Cells, Column, factorize, objects
from nearkin.data.encoded import Bundle, Encoded, Ragged, concat_encoded, size_of
from nearkin.data.intake import to_column
from nearkin.data.numerals import is_code, to_number
from nearkin.errors import CellError, brief, each, require, unknown
from nearkin.registry import AnyMetric
from nearkin.runtime.interrupts import checkpoint, interruptibly
from nearkin.runtime.jit import inlined, jit, kernels_pay
from nearkin.runtime.limits import usable_cores
from nearkin.runtime.workers import in_chunks, one_blas_thread

if TYPE_CHECKING:
    from nearkin.runtime import lanes
    from nearkin.runtime.bits import count_bits, lowest_bit, wide
    from nearkin.runtime.heaps import offer

__all__ = [  # noqa: RUF022
    # What most metrics use: errors that name a row, and shapes for encoded values
    "CellError",
    "brief",
    "each",
    "Bundle",
    "Ragged",
    # Types for annotations
    "Array",
    "Floats",
    "Ints",
    "Mask",
    "Encoded",
    "Stats",
    # To read cells as the built-ins do
    "label",
    "text",
    "to_number",
    "is_code",
    "plain_cell",
    "digest",
    "digests",
    # To read and learn from whole columns
    "Column",
    "Cells",
    "to_column",
    "factorize",
    "objects",
    "concat_encoded",
    "size_of",
    "median_magnitude",
    # To make searches faster
    "Difference",
    "CandidateIndex",
    "Pairs",
    "Scored",
    "Traits",
    "MOST_TRAITS",
    "MOST_GROUPS",
    "TableIndex",
    "ProductIndex",
    "Signatures",
    "SLACK",
    "MOST_PAIRS",
    "MOST_TIES",
    # To run heavy code
    "jit",
    "kernels_pay",
    "checkpoint",
    "one_blas_thread",
    "interruptibly",
    "in_chunks",
    "usable_cores",
    "require",
    # To write kernels
    "inlined",
    "count_bits",
    "lowest_bit",
    "wide",
    "offer",
    "lanes",
    # To take options of special kinds
    "AnyMetric",
    "Stored",
    "LocalFile",
    "Cleaning",
    "unknown",
    # To build on another metric
    "fit_column",
    "encode_column",
    "Encoding",
    "repositioned",
    # To be guessed, and to serve tasks
    "Suggestion",
    "HasCentroid",
    "HasItems",
    "Item",
    "Aligns",
    "Alignment",
]


def __getattr__(name: str) -> Any:
    """These load numba, which only a module of kernels should wait for."""
    if name in ("count_bits", "lowest_bit", "wide"):
        return getattr(import_module("nearkin.runtime.bits"), name)
    if name == "offer":
        return import_module("nearkin.runtime.heaps").offer
    if name == "lanes":
        return import_module("nearkin.runtime.lanes")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
