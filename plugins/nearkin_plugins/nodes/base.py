"""What the metrics on the nodes of one graph share."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, SkipValidation, field_validator, model_validator

import nearkin as nk
from nearkin.kit import Array, Column, Floats, Ints, Stats, Stored, brief, objects
from nearkin_plugins.nodes.network import Edge, Network, node_name, plain_edges

_REMEMBERED_QUERIES = 8


class NodeMetric(nk.Metric):
    """Reads cells as the names of nodes. A subclass says how one node measures against all, in `from_node`."""

    edges: SkipValidation[list[Edge] | None] = Field(default=None, repr=False)
    graph: Annotated[str | None, Stored("graph", fills="edges")] = None
    directed: bool | None = None  # None is false, unless the graph itself says otherwise.
    strengths: bool | None = None
    bandwidth: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    exact: bool = False

    networkx_weights_are_strengths: ClassVar[bool] = False
    """What networkx's own function for this measure takes the attribute "weight" to mean."""

    @model_validator(mode="before")
    @classmethod
    def _unpack_graph(cls, options: dict[str, Any]) -> dict[str, Any]:
        graph, edges = options.get("graph"), options.get("edges")
        if (graph is None) == (edges is None):
            raise nk.NearkinError("give either `edges`, or a networkx graph or a stored name as `graph`")
        if isinstance(graph, str):
            return options
        given: Any = edges if graph is None else graph
        if hasattr(given, "is_directed"):
            weighted = any(weight is not None for _, _, weight in given.edges(data="weight"))
            traits = {"directed": given.is_directed(), "strengths": weighted and cls.networkx_weights_are_strengths}
            unpacked = {"edges": given, **{trait: True for trait in traits if traits[trait]}}
        else:
            unpacked = dict(given) if isinstance(given, Mapping) and "edges" in given else {"edges": given}
        chosen = {option: value for option, value in options.items() if value is not None and option != "graph"}
        return unpacked | chosen | {"edges": unpacked["edges"]}

    @field_validator("edges", mode="before")
    @classmethod
    def _plain_edges(cls, edges: Any) -> list[Edge] | None:
        if edges is None:
            return None
        if not (plain := list(cls.within_limits(plain_edges(edges)))):
            raise nk.NearkinError("the graph has no nodes")
        return plain

    @classmethod
    def within_limits(cls, edges: Iterator[Edge]) -> Iterator[Edge]:
        """The edges as they are read, so that a graph which is too large can be refused before its end."""
        return edges

    def from_node(self, node: int) -> Floats:
        """The measure from this node to every node."""
        raise NotImplementedError

    def parse(self, cell: Any) -> str | None:
        name = node_name(cell)
        return name if name.strip() else None

    def read(self, column: Column) -> Column:
        if column.values.dtype.kind != "i" or column.values.ndim > 1 or type(self).parse is not NodeMetric.parse:
            return super().read(column)
        column = column.distinct()
        return Column(objects(list(map(str, column.values.tolist()))), column.codes)

    def encode(self, values: Array) -> Ints:
        return self.network.numbers(values, self.exact)

    def with_stats(self, stats: Stats) -> Self:
        fitted = super().with_stats(stats)
        if "network" in vars(self):  # It depends on the options alone.
            vars(fitted)["network"] = self.network
        return fitted

    def measure_many(self, a: Any, others: Any) -> Floats:
        measures: Floats = self.remembered(int(a))[others]
        return measures

    def remembered(self, node: int) -> Floats:
        """`from_node`, kept for a while, since a search scores one query's rows in several batches."""
        if (measures := self._recent.get(node)) is None:
            if len(self._recent) >= _REMEMBERED_QUERIES:
                self._recent.clear()
            measures = self._recent[node] = self.from_node(node)
        return measures

    @cached_property
    def network(self) -> Network:
        if self.edges is None:
            raise nk.NearkinError(f"The graph {brief(self.graph)} is in a database. Fit a stack with db=db.")
        return Network(
            self.edges, directed=bool(self.directed), strengths=bool(self.strengths), bandwidth=self.bandwidth
        )

    @cached_property
    def _recent(self) -> dict[int, Floats]:
        return {}
