"""Graphs for the node metrics, saved as their edges."""

from typing import Any

import sqlalchemy as sa

from nearkin import NearkinError, metric
from nearkin.kit import brief
from nearkin_storage.saved.catalog import Catalog, refusing_damage
from nearkin_storage.warehouse.cells import amounts_of
from nearkin_storage.warehouse.tables import column_of, source_of


class Graphs(Catalog):
    def save_graph(self, name: str, edges: Any, note: str = "") -> int:
        try:
            # The node metrics all read a graph in one way, so one of them checks it and makes it plain.
            plain = metric("shortest_path", edges=edges).options()
        except NearkinError as error:
            raise NearkinError(f"The node metrics could not use the graph {brief(name)}. {error}") from None
        return self._save("graph", name, plain, note)

    def graph_from_table(
        self,
        name: str,
        table: Any,
        source: str,
        target: str,
        *,
        cost: str | None = None,
        directed: bool = False,
        note: str = "",
    ) -> int:
        with self._link.reading() as connection:
            rows = source_of(connection, table)
            columns = [column_of(rows, source), column_of(rows, target)]
            if cost is not None:
                columns.append(amounts_of(connection, column_of(rows, cost)).numbers)
            edges = [tuple(edge) for edge in connection.execute(sa.select(*columns).order_by(*columns))]
        if costless := [edge[:2] for edge in edges if cost is not None and edge[2] is None]:
            raise NearkinError(f"The edges {brief(costless)} have no {cost}. Fill it in, or leave them out.")
        return self.save_graph(name, {"edges": edges, "directed": directed}, note)

    def load_graph(self, name: str, version: int | None = None) -> dict[str, Any]:
        saved = self._load("graph", name, version)
        with refusing_damage(saved.title):
            return {"edges": saved.content["edges"], **saved.content}
