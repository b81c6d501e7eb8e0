"""Sets and bags: baskets, tags and ratings."""

import nearkin as nk
from nearkin_plugins.sets.jaccard import BagJaccard, Jaccard
from nearkin_plugins.sets.minhash import MinHash

__all__ = ["BagJaccard", "Jaccard", "MinHash"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Jaccard, BagJaccard, MinHash]
