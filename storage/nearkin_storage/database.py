"""What `nk.connect` returns. `nearkin.database` describes its methods."""

from typing import Any

from nearkin_storage.recipes.running import Recipes
from nearkin_storage.saved.graphs import Graphs


class SqlDatabase(Recipes, Graphs):
    """It holds no connection between calls, so threads and forked processes may share it, and nothing needs closing."""

    def resource(self, kind: str, name: str) -> Any:
        return self.load_hierarchy(name).paths if kind == "hierarchy" else self.load_graph(name)

    def __repr__(self) -> str:
        return f"<Database {self._link.label}>"
