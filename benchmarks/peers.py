"""Other ways to find Gower's top k over numbers and labels.

Each is built from a pandas table. `prepare` converts the queries, outside the timing, and `search` gives
their k best similarities. Scores are compared and not ids, since the peers break ties in their own ways.
"""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import faiss
import gower
import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from benchmarks.harness import CORES


class Peer:
    name: str

    def __init__(self, table):
        self.table = table
        self.numbers = list(table.select_dtypes("number"))
        self.labels = {name: table[name].dropna().unique() for name in table if name not in self.numbers}
        self.lows = table[self.numbers].min()
        self.ranges = table[self.numbers].max() - self.lows

    def scaled(self, rows):
        return ((rows[self.numbers] - self.lows) / self.ranges).to_numpy(float)

    def codes(self, rows):
        return [pd.Categorical(rows[name], levels).codes for name, levels in self.labels.items()]

    def one_hot(self, rows):
        """Points whose L1 distance is the number of columns times Gower's dissimilarity."""
        sizes = map(len, self.labels.values())
        return np.hstack([self.scaled(rows), *(np.eye(n)[c] / 2 for n, c in zip(sizes, self.codes(rows), strict=True))])

    def similarities(self, distances):
        return 1 - np.asarray(distances, float) / self.table.shape[1]


class KdTree(Peer):
    name = "scipy cKDTree"

    def __init__(self, table):
        super().__init__(table)
        self.tree = cKDTree(self.one_hot(table))

    def prepare(self, queries):
        return self.one_hot(queries)

    def search(self, points, k):
        return self.similarities(self.tree.query(points, k, p=1, workers=CORES if len(points) > 1 else 1)[0])


class Faiss(Peer):
    name = "faiss flat L1"

    def __init__(self, table):
        super().__init__(table)
        points = self.prepare(table)
        self.index = faiss.IndexFlat(points.shape[1], faiss.METRIC_L1)
        self.index.add(points)

    def prepare(self, queries):
        return np.ascontiguousarray(self.one_hot(queries), np.float32)

    def search(self, points, k):
        return self.similarities(self.index.search(points, k)[0])


class NumpyScan(Peer):
    """A column at a time, in place, with a thread per core. It passes over rows that lack half the fields."""

    name = "numpy scan"

    def __init__(self, table):
        super().__init__(table)
        self.columns = [*np.ascontiguousarray(self.scaled(table).T), *self.codes(table)]
        self.present = [table[name].notna().to_numpy() for name in [*self.numbers, *self.labels]]
        self.complete = all(present.all() for present in self.present)

    def prepare(self, queries):
        return np.column_stack([self.scaled(queries), *(np.where(c < 0, np.nan, c) for c in self.codes(queries))])

    def search(self, queries, k):
        if len(queries) == 1:
            return np.array([self.scan(queries[0], k)])
        with ThreadPoolExecutor(CORES) as pool:
            return np.array(list(pool.map(lambda query: self.scan(query, k), queries)))

    def scan(self, query, k):
        size = len(self.table)
        total, scratch, compared = np.zeros(size), np.empty(size), np.zeros(size, np.int8)
        asked = np.flatnonzero(~np.isnan(query))
        for place in asked:
            column, present = self.columns[place], self.present[place]
            if column.dtype.kind == "f":
                gaps = np.abs(np.subtract(column, query[place], out=scratch), out=scratch)
                total += gaps if self.complete else np.fmax(gaps, 0, out=gaps)
            else:
                total += column != int(query[place]) if self.complete else (column != int(query[place])) & present
            if not self.complete:
                compared += present
        if not self.complete:
            total = np.where(2 * compared >= len(asked), total / np.maximum(compared, 1) * len(asked), np.inf)
        return 1 - np.sort(np.partition(total, k)[:k]) / len(asked)


class DuckDb(Peer):
    name = "DuckDB"

    def __init__(self, table):
        super().__init__(table)
        columns = [*self.scaled(table).T, *self.codes(table)]
        self.connection = duckdb.connect()
        self.connection.from_df(pd.DataFrame({f"c{n}": column for n, column in enumerate(columns)})).create("rows")
        terms = [f"abs(c{n} - ?)" if n < len(self.numbers) else f"(c{n} != ?)::int" for n in range(len(columns))]
        self.sql = f"select {' + '.join(terms)} as distance from rows order by distance limit "

    def prepare(self, queries):
        return list(zip(*(column.tolist() for column in [*self.scaled(queries).T, *self.codes(queries)]), strict=True))

    def search(self, queries, k):
        return self.similarities([self.connection.execute(self.sql + str(k), q).fetchall() for q in queries])[..., 0]


class Gower(Peer):
    name = "gower.gower_topn"

    def __init__(self, table):
        super().__init__(table)
        self.cells = self.prepare(table)

    def prepare(self, queries):
        return queries.to_numpy(object)

    def search(self, queries, k):
        labelled = np.array([name in self.labels for name in self.table])
        found = (gower.gower_topn(query[None], self.cells, cat_features=labelled, n=k) for query in queries)
        return 1 - np.array([top["values"] for top in found], float)
