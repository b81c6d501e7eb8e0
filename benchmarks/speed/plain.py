"""Numbers and labels: Gower's coefficient on whole tables, and each plain metric beside two numbers."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import nearkin as nk
from benchmarks.data import diamonds, jittered, real_table, seeded
from benchmarks.speed.peer import Peer, flat_index, kd_tree, step_for
from benchmarks.speed.racing import Search

FLIGHTS = ["month", "day", "dep_time", "dep_delay", "arr_delay", "carrier", "origin", "air_time", "distance"]
GRADES = ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"]
STEPS = np.abs(np.arange(8)[:, None] - np.arange(8))
FAMILIES = np.array([grade.rstrip("12") for grade in GRADES])


def gower(table):
    numbers = set(table.select_dtypes("number"))
    return nk.Stack({name: "numeric" if name in numbers else "nominal" for name in table})


class Coding:
    """A table's numbers over their ranges, and its labels as codes."""

    def __init__(self, table):
        self.numbers, self.width = list(table.select_dtypes("number")), table.shape[1]
        self.labels = {name: pd.Index(table[name].unique()) for name in table if name not in self.numbers}
        self.ranges = np.ptp(table[self.numbers].to_numpy(float), axis=0)

    def scaled(self, rows):
        return rows[self.numbers].to_numpy(float) / self.ranges

    def codes(self, rows):
        return [levels.get_indexer(rows[name]).astype(np.int8) for name, levels in self.labels.items()]

    def one_hot(self, rows):
        """Points whose L1 distance is the number of columns times Gower's dissimilarity."""
        halves = (np.eye(len(levels) + 1)[:, :-1] / 2 for levels in self.labels.values())
        return np.hstack([self.scaled(rows), *(half[c] for half, c in zip(halves, self.codes(rows), strict=True))])

    def options(self):
        return {"figure": lambda d: 1 - d / self.width, "radius": lambda s: (1 - s) * self.width}


def tree(table):
    coding = Coding(table)
    return kd_tree(coding.one_hot(table), 1, prepare=coding.one_hot, **coding.options())


def flat(table):
    coding = Coding(table)
    return flat_index(coding.one_hot(table), "L1", prepare=coding.one_hot, **coding.options())


def scan(table):
    coding = Coding(table)
    points, labels, count = np.ascontiguousarray(coding.scaled(table)), coding.codes(table), len(coding.numbers)

    def scores(queries):
        lost = cdist(queries[:, :count], points, "cityblock")
        for asked, codes in zip(queries[:, count:].T.astype(np.int8), labels, strict=True):
            lost += asked[:, None] != codes
        return 1 - lost / coding.width

    def prepare(queries):
        return np.column_stack([coding.scaled(queries), *coding.codes(queries)])

    return Peer("scipy cdist", scores, prepare=prepare, step=step_for(table))


def within_range(cells):
    """The first rows get the extremes and every label. The peers neither cap a difference nor know a new label."""

    def ordered(count):
        table = cells(count)
        numbers = table.select_dtypes("number")
        labels = [np.flatnonzero(~table[name].duplicated()) for name in table if name not in numbers]
        first = np.unique(
            np.concatenate([numbers.to_numpy().argmin(axis=0), numbers.to_numpy().argmax(axis=0), *labels])
        )
        return table.iloc[np.append(first, np.delete(np.arange(count), first))].reset_index(drop=True)

    return ordered


def whole(name, cells, large, peers=(tree, scan), **options):
    return Search(name, gower, within_range(cells), peers, (2_000, large), **options)


def graded(count):
    table = diamonds(count, ["carat", "depth", "clarity"])
    return table.assign(clarity=table["clarity"].astype(str))


def by_table(similarities, table):
    """Scores a label from a table of every two grades, in which NaN is no evidence."""
    coding, grades = Coding(table), pd.Index(GRADES if table["clarity"].dtype != bool else [False, True])
    points, codes = np.ascontiguousarray(coding.scaled(table)), grades.get_indexer(table["clarity"])
    likeness = similarities(np.bincount(codes, minlength=len(grades)) / len(codes))[:, codes]
    most, counts = 2 + np.nan_to_num(likeness), 3 - np.isnan(likeness)

    def scores(queries):
        asked = queries[:, 2].astype(int)
        return (most[asked] - cdist(queries[:, :2], points, "cityblock")) / counts[asked]

    def prepare(queries):
        return np.column_stack([coding.scaled(queries), grades.get_indexer(queries["clarity"])])

    return Peer("scipy cdist", scores, prepare=prepare, step=step_for(table))


def label(name, similarities, cells=graded, **options):
    stack = nk.Stack({"carat": "numeric", "depth": "numeric", "clarity": nk.metric(name, **options)})
    return Search(name, stack, within_range(cells), [partial(by_table, similarities)], queries=1024)


CASES = [
    whole("diamonds", diamonds, 1_000_000, queries=4096),
    whole("flights", lambda n: jittered(real_table("nycflights13", "flights", FLIGHTS), n), 300_000, queries=4096),
    whole("wages", lambda n: real_table("AER", "CPS1988").sample(n, random_state=0), 24_000, queries=4096),
    whole("uniform", lambda n: pd.DataFrame(seeded().random((n, 30))).add_prefix("c"), 50_000, (flat, scan)),
    label("ordinal", lambda _: 1 - STEPS / 7, order=GRADES),
    label("goodall", lambda shares: np.diag(1 - shares**2)),
    label("iof", lambda shares: np.diag((shares.min() / shares) ** 2)),
    label(
        "lookup",
        lambda _: 0.5**STEPS,
        table={a: dict(zip(GRADES, row, strict=True)) for a, row in zip(GRADES, (0.5**STEPS).tolist(), strict=True)},
    ),
    label(
        "hierarchy",
        lambda _: (np.eye(8) + (FAMILIES[:, None] == FAMILIES)) / 2,
        paths=[[f"{family} grades", grade] for family, grade in zip(FAMILIES, GRADES, strict=True)],
    ),
    label(
        "flag",
        lambda _: np.array([[np.nan, 0], [0, 1]]),
        lambda n: graded(n).assign(clarity=lambda table: table["clarity"].str.startswith("VS")),
    ),
]
