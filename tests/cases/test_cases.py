"""Small inputs with known answers. In the files, null is NaN and "inf" is infinity."""

import json
from pathlib import Path

import numpy as np
import pytest

import nearkin as nk

CASES = [case for file in sorted(Path(__file__).parent.glob("*.json")) for case in json.loads(file.read_text("utf-8"))]


def answers_of_metric(case):
    metric = nk.metric(case["metric"], **case["options"])
    if "fit" in case:
        metric = metric.fit(case["fit"])
    return {
        "measure": metric.measure(case["a"], case["b"]),
        "similarity": metric.similarity(case["a"], case["b"]),
    }


def answers_of_stack(case):
    index = nk.Stack.from_dict(case["stack"]).fit(case["table"], id=case.get("id"))
    if "query" in case:
        matches = index.top_k(case["query"], **case["search"])
        return {"ids": matches.ids.tolist(), "scores": matches.scores}
    if "a" in case:
        return {"similarity": index.similarity(case["a"], case["b"])}
    return {"matrix": index.matrix()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    run = answers_of_metric if "metric" in case else answers_of_stack
    if "error" in case:
        with pytest.raises(nk.NearkinError) as raised:
            run(case)
        assert [word for word in case["error"] if word not in str(raised.value)] == []
        return
    answers = run(case)
    expected = case.keys() & {"measure", "similarity", "matrix", "ids", "scores"}
    assert expected
    for key in expected:
        if key == "ids":
            assert answers[key] == case[key]
        else:
            np.testing.assert_allclose(answers[key], np.array(case[key], float), rtol=0, atol=1e-6)
