"""What holds for every task."""

import subprocess
import sys

import numpy as np
import pytest

import nearkin as nk
from nearkin.search.options import BatchOptions
from nearkin.tasks import TaskOptions

TASKS = {
    "average": lambda index, **options: nk.cluster(index, 3, **options).labels,
    "medoids": lambda index, **options: nk.cluster(index, 3, "medoids", **options).labels,
    "density": lambda index, **options: nk.cluster(index, method="density", threshold=0.95, **options).labels,
    "classify": lambda index, **options: nk.classify(index, "kind", **options),
    "outliers": lambda index, **options: nk.outliers(index, **options),
    "duplicates": lambda index, **options: nk.duplicates(index, 0.98, **options).labels,
    "learn": lambda index, **options: np.array(list(nk.learn(index, "kind", **options).weights.values())),
}


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_options_reach_the_engine(blobs, plane, task):
    table, reports = blobs(36), []
    found = task(plane.fit(table), weights={"y": 0}, threads=2, progress=lambda done, total: reports.append(done))
    np.testing.assert_array_equal(found, task(plane.with_weights({"y": 0}).fit(table), threads=1))
    assert not np.array_equal(found, task(plane.fit(table)))
    assert reports


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_rows_removed_meanwhile_do_not_reach_a_task(blobs, plane, task):
    index = plane.fit(blobs(12))
    expected = task(index)
    np.testing.assert_array_equal(task(index, progress=lambda *_: index.remove(index.ids[:1])), expected)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_needs_an_index_with_rows(blobs, plane, task):
    with pytest.raises(nk.NearkinError, match=r"stack\.fit"):
        task(plane)
    with pytest.raises(nk.NearkinError, match="no rows"):
        task(plane.fit(blobs(2)).remove([0, 1]))


def test_importing_tasks_and_pictures_loads_nothing_heavy():
    code = "import sys, nearkin.plots; print(*{'scipy', 'matplotlib', 'sklearn', 'kmedoids'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_tasks_take_every_batch_option_that_is_not_about_one_search():
    assert TaskOptions.__optional_keys__ == BatchOptions.__optional_keys__ - {
        "of",
        "same",
        "different",
        "limit_per",
        "id",
        "where",
        "method",
    }
