import dask.dataframe as dd
import pandas as pd

import nearkin as nk
from benchmarks.records import people


def test_a_cluster_matches_as_one_machine_does(client):
    table = pd.DataFrame(people(300)[0])
    here, there = nk.duplicates(table), nk.duplicates(dd.from_pandas(table, 2), client=client)
    assert here.groups
    assert (there.groups, there.stack) == (here.groups, here.stack)
    assert list(nk.link(table[:150], table[150:], client=client).pairs) == list(nk.link(table[:150], table[150:]).pairs)
