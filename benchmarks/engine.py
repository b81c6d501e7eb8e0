"""One step at a time from clean, still, plain columns: a costly field, a filter, a change, gaps, and groups.

Each table is drawn up to a million rows, with noise. The engine was tuned on the diamonds, and its costly fields
on the flights, the loans and the hotels too. The credit table was kept aside.
"""

import sys
from itertools import count

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse

import nearkin as nk
from benchmarks.data import jittered, names, real_table, with_gaps
from benchmarks.harness import duration, heading, note, report, timed

K, ROWS, SINGLES, BATCH, LEADERS = 10, 1_000_000, 300, 20_000, 200
TABLES = {
    "diamonds": ("ggplot2", "diamonds", None),
    "flights": ("nycflights13", "flights", "month day dep_time dep_delay arr_delay carrier origin air_time distance"),
    "loans": (
        "modeldata",
        "lending_club",
        "funded_amnt term int_rate verification_status annual_inc revol_util all_util",
    ),
    "hotels": (
        "modeldata",
        "hotel_rates",
        "avg_price_per_room lead_time stays_in_week_nights adults meal market_segment customer_type historical_adr",
    ),
    "credit": ("modeldata", "credit_data", "Seniority Home Age Marital Job Income Amount Price"),
}


class Table:
    """A million rows, with an id, a shop and a brand beside the columns of the stack."""

    def __init__(self, name):
        (package, table, columns), rng = TABLES[name], np.random.default_rng(4)
        self.plain = jittered(real_table(package, table, columns and columns.split()), ROWS)
        self.numbers = list(self.plain.select_dtypes("number"))
        self.fields = {column: "numeric" if column in self.numbers else "nominal" for column in self.plain}
        self.frame = self.plain.assign(
            id=np.arange(ROWS), shop=rng.integers(100, size=ROWS), brand=rng.zipf(1.5, ROWS) % 500
        )
        self.queries = rng.choice(ROWS, BATCH, replace=False)
        self.index = self.fitted(self.frame)
        self.bare = per_query(lambda row: self.index.top_k(row, K), self.queries[:SINGLES])
        self.bare_batch = timed(lambda: self.index.top_k_many(of=self.queries, k=K)).seconds

    def fitted(self, frame, **more):
        index = nk.Stack(self.fields | more).fit(frame, id="id")
        index.top_k(0, K)
        return index


def per_query(search, queries, repeats=3):
    return timed(lambda: [search(query) for query in queries.tolist()], repeats).seconds / len(queries)


def same_as_the_scan(index, rows, **options):
    assert list(index.top_k_many(of=rows, k=K, **options)) == list(
        index.top_k_many(of=rows, k=K, method="scan", **options)
    )


class Pruning:
    """Sums the plain fields in numpy, finishes the leaders, and scores only the rows that could still pass the k-th."""

    def __init__(self, table, costly):
        numbers = table.plain[table.numbers].to_numpy()
        self.numbers = np.ascontiguousarray((numbers / np.ptp(numbers, axis=0)).T)
        self.labels = [
            table.plain[name].factorize()[0].astype(np.int8) for name in table.plain if name not in table.numbers
        ]
        self.costly, self.fields, self.work = costly, len(table.fields) + 1, np.empty((2, ROWS))

    def top_k(self, row):
        lost, part = self.work
        lost[:] = 0
        for column in self.numbers:
            lost += np.abs(np.subtract(column, column[row], out=part), out=part)
        for column in self.labels:
            lost += column != column[row]
        lost[row] = np.inf
        leaders = np.argpartition(lost, LEADERS)[:LEADERS]
        bar = np.partition(lost[leaders] + 1 - self.costly(row, leaders), K - 1)[K - 1]
        rest = np.flatnonzero(lost <= bar + 1e-12)
        return 1 - np.sort(lost[rest] + 1 - self.costly(row, rest))[:K] / self.fields


def costly_fields(table):
    rng = np.random.default_rng(5)
    people = np.array(names(ROWS, rng), object)
    tags = sparse.csr_array((np.ones(5 * ROWS), (np.arange(ROWS).repeat(5), rng.zipf(1.3, 5 * ROWS) % 2000))).sign()
    sizes = np.diff(tags.indptr)

    def spelling(row, rows):
        return process.cdist([people[row]], people[rows], scorer=Levenshtein.normalized_similarity, dtype=np.float64)[0]

    def overlap(row, rows):
        shared = tags[rows] @ tags[[row]].toarray()[0]
        return shared / (sizes[row] + sizes[rows] - shared)

    items, starts = tags.indices.tolist(), tags.indptr.tolist()
    cases = [
        ("levenshtein", people, spelling),
        ("jaccard", list(map(items.__getitem__, map(slice, starts, starts[1:]))), overlap),
    ]
    for metric, cells, costly in cases:
        index, peer, rows = (
            table.fitted(table.frame.assign(more=cells), more=metric),
            Pruning(table, costly),
            table.queries[:40].tolist(),
        )
        ours = timed(lambda: [index.top_k(row, K).scores for row in rows])  # noqa: B023
        theirs = timed(lambda: [peer.top_k(row) for row in rows], 2)  # noqa: B023
        np.testing.assert_allclose(ours.answer, theirs.answer, atol=1e-9)
        note(
            f"with {metric}: nearkin, and numpy with pruning",
            f"{duration(ours.seconds / 40)}, {duration(theirs.seconds / 40)}",
        )
        report(f"with {metric}: times faster", theirs.seconds / ours.seconds, at_least=10)


def filters(table):
    """Each query has its own. A random limit lets any share through, and may leave out the query's own region."""
    column, index, rng = table.numbers[0], table.index, np.random.default_rng(6)
    limits = iter(rng.choice(table.plain[column].to_numpy(), 100 * SINGLES).tolist())
    shops = iter(rng.integers(100, size=100 * SINGLES).tolist())
    kinds = {
        "a limit on a number": lambda: nk.col(column) < next(limits),
        "two conditions": lambda: (nk.col(column) < next(limits)) & (nk.col("brand") != next(shops)),
        "one shop of a hundred": lambda: nk.col("shop") == next(shops),
        "arithmetic, which polars runs": lambda: (nk.col("id") + next(shops)) % 3 == 0,
    }
    for kind, where in kinds.items():
        same_as_the_scan(index, table.queries[:2], where=where())
        seconds = per_query(lambda row: index.top_k(row, K, where=where()), table.queries[:SINGLES])  # noqa: B023
        report(f"where, {kind}: bare queries", seconds / table.bare, at_most=20)


def changes(table):
    index, rng = table.fitted(table.frame), np.random.default_rng(7)
    records, steps = table.frame.sample(4 * SINGLES, random_state=0).to_dict("records"), count()

    def change_and_query(row):
        index.upsert(records[next(steps)] | {"id": int(rng.integers(ROWS))})
        return index.top_k(row, K)

    change_and_query(0)
    report(
        "change a row, then query: bare queries",
        per_query(change_and_query, table.queries[: 3 * SINGLES], 1) / table.bare,
        at_most=100,
    )
    report(
        "later queries: bare queries",
        per_query(lambda row: index.top_k(row, K), table.queries[:SINGLES]) / table.bare,
        at_most=3,
    )
    same_as_the_scan(index, np.array([*table.queries[:2], *index.ids[-1:]]))


def gaps(table):
    index = table.fitted(with_gaps(table.plain).assign(id=np.arange(ROWS)))
    same_as_the_scan(index, table.queries[:3])
    seconds = timed(lambda: index.top_k_many(of=table.queries, k=K)).seconds
    report("10% of all cells missing, in rows and queries: bare batches", seconds / table.bare_batch, at_most=5)


def groups(table):
    bare = timed(lambda: table.index.top_k_many(k=K), 1).seconds
    seconds = timed(lambda: table.index.top_k_many(k=K, same="shop", different="brand"), 1).seconds
    same_as_the_scan(table.index, table.queries[:5], same="shop", different="brand")
    report("every row, same shop and other brand: bare batches", seconds / bare, at_most=5)


def embedding(table):
    rng, size = np.random.default_rng(8), 200_000
    centers, label = rng.normal(size=(500, 128)), next(name for name in table.plain if name not in table.numbers)
    columns = {"price": table.plain[table.numbers[0]][:size], "label": table.plain[label][:size]}
    for kind, vectors in {"clustered": centers[rng.integers(500, size=size)], "random": 0}.items():
        rows, asked = columns | {"look": vectors + rng.normal(size=(size, 128))}, np.arange(1024)
        alone = nk.Stack({"look": "cosine"}).fit(rows)
        mixed = nk.Stack({"price": "numeric", "label": "nominal", "look": "cosine"}).fit(rows)
        same_as_the_scan(mixed, asked[:3])
        seconds = [timed(lambda: index.top_k_many(of=asked, k=K)).seconds for index in (alone, mixed)]  # noqa: B023
        note(f"a {kind} embedding alone, per query in a batch", duration(seconds[0] / len(asked)))
        report("with a price and a label: times that", seconds[1] / seconds[0], at_most=2)


STEPS = costly_fields, filters, changes, gaps, embedding, groups


def main(tables=TABLES, steps=STEPS):
    for name in tables:
        heading(f"A million rows of {name}")
        table = Table(name)
        note("a bare query, alone and in a batch", f"{duration(table.bare)}, {duration(table.bare_batch / BATCH)}")
        for step in steps:
            step(table)


if __name__ == "__main__":
    main(sys.argv[1].split(","), [globals()[step] for step in sys.argv[2:]] or STEPS)
