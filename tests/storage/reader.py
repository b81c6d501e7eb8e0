"""The second process of test_indexes.py, which prints the scores of the index that it loads."""

import json
import sys

import numpy as np

import nearkin as nk
from tests.samples import SAMPLES


def scores_by_metric(index):
    """Each field's exact similarities to every row: of a stored row, and of a query that must be encoded afresh."""
    rows = np.arange(len(index))
    stored = index.compare(np.zeros_like(rows), rows).similarities
    query = {name: cells[0] for name, (_, cells) in SAMPLES.items()}
    fresh = index.corpus.encode_record(query).fields
    return {
        field.name: repr([stored[number].tolist(), field.scores(fresh[number].value(0)).tolist()])
        for number, field in enumerate(index.corpus.fields)
    }


if __name__ == "__main__":
    db = nk.connect(sys.argv[1])
    print(json.dumps(scores_by_metric(db.load_index("all"))))
