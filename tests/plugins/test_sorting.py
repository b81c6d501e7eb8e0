import numpy as np
import pytest

from nearkin_plugins.common import sorting


@pytest.mark.parametrize("largest", [5, 2**40, 2**62])
def test_orders_are_numpys(largest):
    keys = np.random.default_rng(0).integers(largest, size=5000)
    np.testing.assert_array_equal(sorting.order_of(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("odd", [sorting._ODD, np.uint64(1)], ids=["good hash", "every key collides"])
def test_distinct_keys_are_numpys(odd, monkeypatch):
    monkeypatch.setattr(sorting, "_ODD", odd)
    keys = np.random.default_rng(0).integers(-300, 300, 5000)
    for ours, expected in zip(sorting.distinct(keys), np.unique(keys, return_inverse=True), strict=True):
        np.testing.assert_array_equal(ours, expected)
