"""Sets and bags: baskets, tags and ratings."""

import nearkin as nk
from nearkin_plugins.common import banding
from nearkin_plugins.sets.jaccard import BagJaccard, Jaccard
from nearkin_plugins.sets.minhash import MinHash

__all__ = ["BagJaccard", "Jaccard", "MinHash"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Jaccard, BagJaccard, MinHash]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[object]]]:
    banding.rehearse()
    sets: list[object] = [[f"{n % 7}a", f"{n % 11}b", f"{n}c"] for n in range(2000)]
    return [(Jaccard(), sets), (MinHash(), sets)]
