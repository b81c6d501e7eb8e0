"""Rows that are one thing, and the pairs that a person should settle."""

from dataclasses import replace

import numpy as np
from fastapi import APIRouter

import nearkin as nk
from nearkin.data.frames import giving_way
from nearkin.data.intake import to_column
from nearkin.serve.limits import SECONDS_FOR_DUPLICATES, long_job, within
from nearkin.serve.messages import Answers, Duplicates, Pair
from nearkin.serve.served import Csv, Served, Serving
from nearkin.tasks.matching import FoundDuplicates

router = APIRouter(tags=["duplicates"])


@router.post("/duplicates")
@within(SECONDS_FOR_DUPLICATES)
def duplicates(answers: Answers, served: Serving) -> Duplicates:
    """How many rows repeat another, given these answers, and which pairs to ask about next."""
    found = _found(served, answers)
    pairs, sizes = found.doubtful(), np.bincount(found.labels)
    left, right = (served.rows(rows, served.shown()) for rows in (pairs.query_rows, pairs.rows))
    return Duplicates(
        groups=int((sizes > 1).sum()),
        repeats=int((~found.keep).sum()),
        doubtful=[Pair(left=a, right=b, probability=p) for a, b, p in zip(left, right, pairs.scores, strict=True)],
    )


@router.post("/duplicates.csv", response_class=Csv)
@within(SECONDS_FOR_DUPLICATES)
def duplicates_csv(answers: Answers, served: Serving) -> Csv:
    """The rows that are in a group, and which one of each to keep."""
    found = _found(served, answers)
    rows = np.argsort(found.labels, kind="stable")
    rows = rows[np.bincount(found.labels)[found.labels[rows]] > 1]
    own = {"group": found.labels[rows], "keep": found.keep[rows], "id": found.ids[rows]}
    columns = {name: to_column(cells) for name, cells in own.items()}
    return Csv(columns | giving_way(served.table.select(served.shown(), rows), columns))


def _found(served: Served, answers: Answers) -> FoundDuplicates:
    def find() -> FoundDuplicates:
        ids = served.ids
        table = served.table if ids.column else replace(served.table, labels=to_column(ids.values))
        with long_job():
            return nk.duplicates(table, id=ids.column, exclude=served.exclude, **answers.model_dump())

    return served.duplicates.get(answers.model_dump_json(), find)
