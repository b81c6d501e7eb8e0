from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

import nearkin as nk
from nearkin.kit import Array, Floats, Ints, brief, label, text, unknown
from nearkin_plugins.plain.labels import Labelled


class Lookup(Labelled):
    """Your own similarities between labels: `table[a][b]`, where `a` is the query's.

    A pair that is given in one direction holds in both; give both to make it asymmetric. A pair that is not
    given scores 1 if its labels are equal and 0 if not. A label that is nowhere in the table is an error.

    >>> Lookup(table={"Blue": {"Teal": 0.8, "Red": 0.1}}).similarity("Teal", "Blue")
    0.8
    """

    name = "lookup"
    table: dict[str, dict[str, Annotated[float, Field(ge=0, le=1)]]]

    @field_validator("table", mode="before")
    @classmethod
    def _text_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {text(key): cls._text_keys(value) for key, value in table.items()}

    def model_post_init(self, context: Any) -> None:
        self._pairs()

    @property
    def symmetric(self) -> bool:
        return all(self._similarities[b][a] == s for a, row in enumerate(self._similarities) for b, s in row.items())

    @property
    def identity(self) -> bool:
        return all(row[a] == 1 for a, row in enumerate(self._similarities))

    def parse(self, cell: Any) -> int | None:
        if (key := label(cell, self.exact)) is None:
            return None
        if key not in self._codes:
            raise nk.NearkinError(f"{unknown('label', cell, self._codes)} A new one needs an entry in `table`.")
        return self._codes[key]

    def encode(self, values: Array) -> Ints:
        return values.astype(np.int64)

    def measure_many(self, a: Any, others: Any) -> Floats:
        given, row = self._similarities[a], np.zeros(len(self._codes))
        row[list(given)] = list(given.values())
        similarities: Floats = row[others]
        return similarities

    @cached_property
    def _codes(self) -> dict[str, int]:
        keys = {self._key(written) for a, row in self.table.items() for written in (a, *row)}
        return {key: code for code, key in enumerate(sorted(keys))}

    @cached_property
    def _similarities(self) -> list[dict[int, float]]:
        given = self._pairs()
        rows = [{code: 1.0} for code in range(len(self._codes))]
        for (a, b), similarity in ({(b, a): s for (a, b), s in given.items()} | given).items():
            rows[self._codes[a]][self._codes[b]] = similarity
        return rows

    def _pairs(self) -> dict[tuple[str, str], float]:
        pairs: dict[tuple[str, str], float] = {}
        for a, row in self.table.items():
            for b, similarity in row.items():
                if pairs.setdefault((self._key(a), self._key(b)), similarity) != similarity:
                    raise nk.NearkinError(f"the table gives {brief(a)} and {brief(b)} two different similarities")
        return pairs

    def _key(self, written: str) -> str:
        if (key := label(written, self.exact)) is None:
            raise nk.NearkinError("the table has a blank label, which always counts as missing")
        return key
