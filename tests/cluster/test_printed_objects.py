"""With its default settings Dask turns lists into text. That gives the right scores, or a refusal."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import nearkin as nk

STEPS = pd.DataFrame({"id": [1, 2, 3, 4], "steps": [["ab", "cd"], ["ab", "ce"], ["x"], ["ab"]], "x": [0, 1, 2, 4]})
EDITS = nk.Stack({"steps": "levenshtein"})
REMEDY = r"'steps'.*dataframe\.convert-string"


@pytest.mark.parametrize("sharded", [False, True])
def test_a_metric_that_would_compare_the_text_refuses_and_its_remedy_works(sharded, client):
    where = {"client": client} if sharded else {}
    with pytest.raises(nk.NearkinError, match=REMEDY):
        EDITS.fit(dd.from_pandas(STEPS, npartitions=2), id="id", **where)
    with pytest.raises(nk.NearkinError, match=REMEDY):
        EDITS.fit(STEPS, id="id").top_k_many(dd.from_pandas(STEPS, npartitions=2), **where)
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(STEPS, npartitions=2)
    assert EDITS.fit(frame, id="id", **where).top_k(1).scores.tolist() == [0.5, 0.5, 0]


def test_other_fields_score_rightly(client):
    frame = dd.from_pandas(STEPS, npartitions=2)
    assert nk.Stack({"steps": "jaccard"}).fit(frame, id="id", client=client).top_k(1).scores == pytest.approx(
        [1 / 2, 1 / 3, 0]
    )
    assert nk.Stack({"x": "numeric"}).fit(frame, id="id", client=client).top_k(1).scores.tolist() == [0.75, 0.5, 0]


def test_arrays_that_lost_digits_are_refused():
    frame = dd.from_pandas(pd.DataFrame({"steps": list(np.eye(2) / 3)}), npartitions=1)
    with pytest.raises(nk.NearkinError, match=REMEDY):
        nk.Stack({"steps": "euclidean"}).fit(frame)


def test_text_with_brackets_is_still_text():
    frame = dd.from_pandas(pd.DataFrame({"steps": ["[draft] a", "[draft] b", "(1999)", "[1]"]}), npartitions=1)
    assert EDITS.fit(frame).similarity(0, 1) == pytest.approx(8 / 9)
