"""The part of a metric's contract that makes searches faster."""

from typing import TYPE_CHECKING, Any, ClassVar

from nearkin.contracts.candidates import CandidateIndex, Signatures
from nearkin.contracts.component import Component
from nearkin.contracts.difference import Difference
from nearkin.contracts.shortcuts import Shortcuts
from nearkin.data.arrays import Floats


class Pruning(Component):
    """Claims about a metric's scores, which the engine takes on trust and `check_metric` tries."""

    _shortcuts: ClassVar[Shortcuts] = Shortcuts(
        scorers=("measure", "measure_many", "similarity_many"),
        steps=("encode", "distance_many", "similarity_at"),
        claims=(
            *("symmetric", "identity", "triangle", "difference", "axes"),
            *("upper_bounds", "similarity_above", "measure_pairs", "similarity_pairs", "similarity_table"),
            *("candidate_index", "approximate_index"),
        ),
        helpers=("lower_bounds", "measure_within"),
        harmless=("centroid", "items_of", "align", "tokens_of"),
    )

    # Declarations. A subclass sets them as plain attributes, or as properties where they depend on its options.

    if TYPE_CHECKING:

        @property
        def symmetric(self) -> bool:
            """Whether swapping two values never changes their similarity."""

        @property
        def identity(self) -> bool:
            """Whether every value has similarity 1 to itself."""

        @property
        def triangle(self) -> bool:
            """Whether `distance_many` obeys the triangle inequality."""

        @property
        def effort(self) -> float:
            """Rough microseconds per pair in a batch. It orders the work."""

        def similarity_many(self, a: Any, others: Any) -> Floats: ...

    else:
        symmetric: ClassVar[bool] = False
        identity: ClassVar[bool] = False
        triangle: ClassVar[bool] = False
        effort: ClassVar[float] = 10.0

    # To skip the rows that cannot win

    def upper_bounds(self, a: Any, others: Any) -> Floats | None:
        """Similarities that `others` do not exceed, if those are much cheaper than the real ones."""
        return None

    def similarity_above(self, a: Any, others: Any, floors: Floats) -> Floats:
        """`similarity_many`, but free to give up and return 0 for a value that falls below its floor."""
        return self.similarity_many(a, others)

    # To go straight to the rows that can

    @property
    def difference(self) -> Difference | None:
        """The similarity as a scaled difference, if values are encoded as single floats and it is one."""
        return None

    @property
    def axes(self) -> Difference | None:
        """If values are encoded as rows of a few floats, a curve of their Euclidean distance that no score exceeds."""
        return None

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        """An exact index over a field's values. It is built once, when a large search first needs it."""
        return None

    def approximate_index(self, encoded: Any, recall: float, signatures: Signatures) -> CandidateIndex | None:
        """An index that may miss true pairs, but is expected to find at least the share `recall` of them."""
        return None

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        """Two batches of one length compared place by place, for many queries with few candidates each."""
        return None

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        """The same for `measure_many`, to the last bit. It speeds up fitting a scale, and metrics built on this one."""
        return None

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        """A new array with a row of `similarity_many` for each of a batch of queries. It may round otherwise."""
        return None
