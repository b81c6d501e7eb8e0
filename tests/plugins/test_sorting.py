import numpy as np
import pytest

from nearkin.kit import Ragged
from nearkin_plugins.common import sorting


@pytest.mark.parametrize("largest", [5, 2**40, 2**62])
def test_orders_are_numpys(largest):
    keys = np.random.default_rng(0).integers(largest, size=5000)
    np.testing.assert_array_equal(sorting.order_of(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("odd", [sorting._ODD, np.uint64(1)], ids=["good hash", "every key collides"])
@pytest.mark.parametrize("spacing", [1, 1000])
def test_distinct_keys_are_numpys(odd, spacing, monkeypatch):
    monkeypatch.setattr(sorting, "_ODD", odd)
    keys = np.random.default_rng(0).integers(-300, 300, 5000) * spacing
    for ours, expected in zip(sorting.distinct(keys), np.unique(keys, return_inverse=True), strict=True):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("count", [3, 300])
def test_each_array_is_sorted_in_its_place(count):
    rng = np.random.default_rng(0)
    arrays = [rng.choice([-(2**63), -5, 0, 7, 2**63 - 1], length) for length in rng.integers(50, size=count)]
    keys, expected = Ragged.of(arrays, np.int64), [key for array in arrays for key in sorted(array)]
    assert sorting.sorted_within(keys).tolist() == keys.data[sorting.order_within(keys)].tolist() == expected
