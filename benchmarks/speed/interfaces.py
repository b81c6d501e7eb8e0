"""The other ways in and out: scikit-learn, the command line, a database, frames, and `recall=`."""

import io
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer

import nearkin as nk
from benchmarks.data import diamonds, embeddings, seeded, skewed_sets
from benchmarks.speed.peer import K
from benchmarks.speed.plain import gower
from benchmarks.speed.racing import Job, Sides
from benchmarks.speed.tasks import fitted, guessing, points, stones
from benchmarks.startup import output
from nearkin.sklearn import StackClassifier, StackRegressor, StackTransformer

FOLDER = tempfile.TemporaryDirectory()
SCRIPT = """
import sys, numpy as np, polars as pl
table = pl.read_csv(sys.argv[1])
numbers = table.drop("cut").to_numpy()
points = np.hstack([numbers / np.ptp(numbers, axis=0), table["cut"].to_dummies().to_numpy() / 2]) / table.width
if sys.argv[2] == "--all":
    from scipy.spatial import cKDTree
    lost, rows = (part[:, 1:].ravel() for part in cKDTree(points).query(points, 11, p=1, workers=-1))
else:
    lost = np.abs(points - points[3]).sum(axis=1)
    rows = np.argsort(lost)[1:11]
    lost = lost[rows]
table[rows].with_columns(id=rows, score=1 - lost).write_csv(sys.stdout.buffer)
"""


def estimator(kind):
    return lambda known, hidden, asked: kind(gower(known), k=9).fit(known, hidden).predict(asked)


def transformer(count):
    table = stones(count)
    return Sides(
        lambda: StackTransformer(gower(table), k=K).fit_transform(table),
        "KNeighborsTransformer",
        lambda: KNeighborsTransformer(n_neighbors=K, p=1, n_jobs=-1).fit_transform(points(table)),
        lambda ours, theirs: abs(ours - theirs).max() < 1e-6,
    )


def command(count, options):
    """Whole processes, from start to exit."""
    table, path, stack = stones(count), Path(FOLDER.name, "stones.csv"), Path(FOLDER.name, "stack.toml")
    table.to_csv(path, index=False)
    gower(table).save(stack)

    def agree(*outputs):
        return np.allclose(*(pd.read_csv(io.StringIO(text), usecols=["score"]) for text in outputs), atol=1e-4)

    ours = partial(
        output, Path(sys.executable).with_name("nearkin"), "top", path, "--stack", stack, "--format", "csv", *options
    )
    return Sides(
        ours, "a script on polars and scipy", partial(output, sys.executable, "-c", SCRIPT, path, *options), agree
    )


def database(count, saved):
    """From a new connection to the first answer, out of a saved index or out of the user's own table."""
    table, path = stones(count), Path(FOLDER.name, f"{count}-{saved}.db")
    with closing(sqlite3.connect(path)) as connection:
        table.to_sql("stones", connection, index=False)
    nk.connect(path).save_index("stones", fitted(table))

    def ours():
        db = nk.connect(path)
        return (db.load_index("stones") if saved else gower(table).fit(db.read("stones"))).top_k(3, K).scores

    def theirs():
        with closing(sqlite3.connect(path)) as connection:
            placed = points(pd.read_sql("select * from stones", connection))
        return 1 - np.sort(cdist(placed[3:4], placed, "cityblock")[0])[1 : K + 1]

    return Sides(ours, "pandas and scipy", theirs)


def frame(count):
    table = diamonds(count)
    matches = gower(table).fit(table).top_k(3, K)
    return Sides(
        lambda: matches.to_pandas(columns=True),
        "pandas",
        lambda: table.iloc[matches.rows].assign(id=matches.ids, score=matches.scores),
        lambda ours, theirs: np.array_equal(ours["price"], theirs["price"]),
    )


def own_matrix(count):
    table = diamonds(count, ["carat", "depth", "table", "price", "x", "y", "z"])

    def theirs():
        placed = table.to_numpy() / np.ptp(table.to_numpy(), axis=0) / table.shape[1]
        return 1 - cdist(placed, placed, "cityblock")

    return Sides(lambda: fitted(table).matrix(), "scipy cdist", theirs)


def approximate(metric, cells, count, queries=1000, ready=True):
    """`recall=0.95` against nearkin's own exact search, which it must never be slower than."""
    cells, stack = cells(count + queries), nk.Stack({"x": metric})
    index = stack.fit({"x": cells[:count]})

    def search(**options):
        return (index if ready else stack.fit({"x": cells[:count]})).top_k_many({"x": cells[count:]}, K, **options)

    def agree(found, exact):
        return np.mean(found.scores.reshape(-1, K) >= exact.scores.reshape(-1, K)[:, -1:]) >= 0.95

    return Sides(partial(search, recall=0.95), "the exact search", search, agree)


def long_sets(count, family=20):
    """Sets of about 100 of 1,000 items, so none is rare. Each of a `family` has up to 15% of its items redrawn."""
    rng, shape = seeded(), (count, 100)
    parents = rng.integers(1000, size=shape)[rng.permutation(count) // family]
    sets = np.where(rng.random(shape) < rng.uniform(0, 0.15, (count, 1)), rng.integers(1000, size=shape), parents)
    return [list(set(items)) for items in sets.tolist()]


RECALLS = {
    "near_vectors": ("cosine", partial(embeddings, family=20, noise=1 / 3)),
    "far_vectors": ("cosine", embeddings),
    "skewed_sets": ("jaccard", skewed_sets),
    "even_sets": ("jaccard", partial(skewed_sets, items=500, skew=0)),
}
CASES = [
    Job("StackClassifier", partial(guessing, ours=estimator(StackClassifier), model=KNeighborsClassifier)),
    Job("StackRegressor", partial(guessing, ours=estimator(StackRegressor), model=KNeighborsRegressor)),
    Job("StackTransformer", transformer),
    Job("command_like", partial(command, options=["--like", "3"]), (100, 100_000)),
    Job("command_all", partial(command, options=["--all"]), (100, 50_000)),
    Job("database_index", partial(database, saved=True), (10_000, 100_000)),
    Job("database_table", partial(database, saved=False), (10_000, 100_000)),
    Job("to_pandas", frame, (2_000, 500_000)),
    Job("own_matrix", own_matrix, (600, 6_000)),
    *(Job(f"recall_{name}", partial(approximate, *of), (2_000, 100_000), target=0.9) for name, of in RECALLS.items()),
    # So many queries pay for the bands in the first run, and the second one shows what those then save.
    Job("recall_many_vectors", partial(approximate, *RECALLS["near_vectors"], queries=20_000), (2_000, 200_000), 0.9),
    Job("recall_long_sets", partial(approximate, "jaccard", long_sets, queries=8_000), (2_000, 50_000), 0.9),
]
