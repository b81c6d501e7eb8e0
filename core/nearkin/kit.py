"""What a plugin may use beyond `nk.Metric`, `nk.Distance` and `nk.Combiner`. The built-ins use nothing else."""

from nearkin.contracts.abilities import Alignment, Aligns, HasCentroid, HasItems, Item
from nearkin.contracts.candidates import CandidateIndex, Pairs, Signatures
from nearkin.contracts.component import LocalFile, Stored
from nearkin.contracts.difference import Difference
from nearkin.contracts.distance import median_magnitude
from nearkin.contracts.fitting import Encoding, encode_column, fit_column, repositioned
from nearkin.contracts.metric import Stats
from nearkin.contracts.suggestion import Suggestion
from nearkin.data.arrays import SLACK, Array, Floats, Ints, Mask
from nearkin.data.cells import digest, label, plain_cell, text
from nearkin.data.column import Cells, Column, factorize, objects
from nearkin.data.encoded import Bundle, Encoded, Ragged, concat_encoded
from nearkin.data.intake import to_column
from nearkin.data.numerals import is_code, to_number
from nearkin.errors import CellError, brief, each, require, unknown
from nearkin.registry import AnyMetric
from nearkin.runtime.interrupts import checkpoint, interruptibly
from nearkin.runtime.jit import jit

__all__ = [
    "SLACK",
    "Alignment",
    "Aligns",
    "AnyMetric",
    "Array",
    "Bundle",
    "CandidateIndex",
    "CellError",
    "Cells",
    "Column",
    "Difference",
    "Encoded",
    "Encoding",
    "Floats",
    "HasCentroid",
    "HasItems",
    "Ints",
    "Item",
    "LocalFile",
    "Mask",
    "Pairs",
    "Ragged",
    "Signatures",
    "Stats",
    "Stored",
    "Suggestion",
    "brief",
    "checkpoint",
    "concat_encoded",
    "digest",
    "each",
    "encode_column",
    "factorize",
    "fit_column",
    "interruptibly",
    "is_code",
    "jit",
    "label",
    "median_magnitude",
    "objects",
    "plain_cell",
    "repositioned",
    "require",
    "text",
    "to_column",
    "to_number",
    "unknown",
]
