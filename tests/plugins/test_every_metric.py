"""What holds for every registered metric, whatever its kind of data."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import nearkin as nk
from nearkin import metrics
from nearkin.registry import installed
from nearkin.testing import check_metric
from tests.samples import SAMPLES

NAMES = sorted(entry.cls.name for entry in installed().metrics.entries if entry.package == "nearkin")


@pytest.fixture(params=NAMES)
def sample(request):
    options, cells = SAMPLES[request.param]
    return nk.metric(request.param, **options), cells


def test_it_keeps_its_claims(sample):
    check_metric(*sample)


def test_it_is_documented_and_importable_by_class(sample):
    kind = type(sample[0])
    assert ">>>" in kind.__doc__
    assert getattr(metrics, kind.__name__) is kind


def test_it_works_in_a_stack_with_a_missing_cell_after_a_round_trip_through_json(sample):
    metric, cells = sample
    spec = json.loads(json.dumps(nk.Stack({"x": metric}).to_dict(), allow_nan=False))
    index = nk.Stack.from_dict(spec).fit({"x": [*cells, None]})
    alone = metric.fit(cells)
    expected = {row: round(alone.similarity(cells[0], cell), 12) for row, cell in enumerate(cells)}
    ranked = sorted((row for row in expected if not math.isnan(expected[row])), key=lambda row: -expected[row])

    matches = index.top_k({"x": cells[0]}, k=100)
    assert matches.ids.tolist() == ranked
    assert matches.scores.tolist() == pytest.approx([expected[row] for row in ranked], abs=1e-11)
    assert index.top_k(0, k=3).ids.tolist() == [row for row in ranked if row][:3]
    assert index.explain(0, ranked[1])["x"].contribution == pytest.approx(expected[ranked[1]], abs=1e-11)
    assert math.isnan(index.explain(0, len(cells))["x"].similarity)
    assert len(index.top_k(len(cells))) == 0
    assert len(matches.to_polars(columns=True)) == len(matches.to_pandas(columns=True)) == len(ranked)


def test_rows_can_be_added_and_removed_without_changing_a_score(sample):
    metric, cells = sample
    index = nk.Stack({"x": metric}).fit(pd.DataFrame({"x": pd.Series(cells, dtype=object)}))
    before = index.matrix()
    index.add({"x": [None]}).add({"x": cells[::-1]}).remove(range(len(cells) + 1))
    np.testing.assert_array_equal(index.matrix(), before[::-1, ::-1])


def test_a_column_with_no_values_is_no_evidence(sample):
    index = nk.Stack({"x": sample[0], "y": "numeric"}).fit({"x": [None, None, None], "y": [0, 1, 4]})
    assert index.top_k(0).scores.tolist() == [0.75, 0]
