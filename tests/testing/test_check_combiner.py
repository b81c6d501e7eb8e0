"""`check_combiner` passes sound combiners, and catches one broken in each way."""

import numpy as np
import pytest
from pydantic import Field

import nearkin as nk
from nearkin.registry import installed
from nearkin.testing import check_combiner


class Geometric(nk.Combiner):
    name = "geometric"

    def combine(self, scores, weights):
        return np.nanprod(scores ** weights[:, None], axis=0) ** (1 / (weights @ ~np.isnan(scores)))


@pytest.mark.parametrize("kind", [Geometric, *(entry.cls for entry in installed().combiners.entries)])
def test_a_sound_combiner_passes(kind):
    check_combiner(kind())


def broken(combine=Geometric.combine, **members):
    return type("Broken", (nk.Combiner,), {"__module__": __name__, "name": "broken", "combine": combine, **members})()


def fills_in_place(self, scores, weights):
    return np.nan_to_num(scores, copy=False).mean(axis=0)


def rewards_gaps(self, scores, weights):
    return np.nan_to_num(scores / 2, nan=1).mean(axis=0)


class LosesAnOption(Geometric):
    power: float = Field(default=1, exclude=True)

    def combine(self, scores, weights):
        return super().combine(scores, weights) ** self.power


BROKEN = [
    (broken(lambda self, s, w: np.nansum(s, axis=0)), "outside the range"),
    (broken(lambda self, s, w: s.mean(axis=0)), "outside the range.*nan"),
    (broken(lambda self, s, w: np.nanmean(s)), "one score per column"),
    (broken(fills_in_place), "changes the arrays"),
    (broken(lambda self, s, w: np.nanmean(s, axis=0) / (1 + np.nanstd(s))), "alone and in a batch"),
    (broken(lambda self, s, w: 1 - np.nanstd(s, axis=0)), "not monotone"),
    (broken(rewards_gaps), "above a perfect match"),
    (broken(min_coverage=0), "`min_coverage` is 0, but"),
    (broken(min_coverage=50), "from 0 to 1"),
    (broken(fold="mean"), "`fold` is not its formula"),
    (broken(fold="median"), "must be one of"),
    (broken(contributions=lambda self, s, w: s - 0.5), "`contributions`"),
    (broken(contributions=lambda self, s, w: 0 * s), "`contributions`"),
    (LosesAnOption(power=2), "round trip"),
]


@pytest.mark.parametrize(("combiner", "claim"), BROKEN, ids=[claim for _, claim in BROKEN])
def test_a_broken_combiner_is_caught(combiner, claim):
    with pytest.raises(AssertionError, match=claim):
        check_combiner(combiner)
