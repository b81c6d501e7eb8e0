import json
from collections import Counter, OrderedDict, defaultdict, namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from nearkin.kit import Bundle, Ragged, objects
from nearkin_storage.cache.keys import value_keys
from nearkin_storage.packing import Unpackable, pack, unpack

VALUES = [
    *(None, True, 1, 1.0, "1", b"1", 0.0, -0.0, float("nan"), float("inf"), 10**40, 1 + 2j, "\0\ud83d\ude00", "😀"),
    *(Decimal("1.10"), Fraction(1, 3), UUID(int=1), date(2024, 2, 29), time(1, 2, 3, 4), timedelta(-1, 2, 3)),
    *(datetime(2024, 2, 29), datetime(2024, 2, 29, tzinfo=UTC), np.float32(1), np.datetime64("2024-02-29")),
    *(pd.Timestamp("2024-02-29 00:00:00.000000001"), pd.Timedelta(1), pd.NA, pd.NaT),
    *([1], (1,), {1}, frozenset({1}), range(1, 2), [[1]], {1: 1}, {"1": 1}, {"tuple": [1]}, {(1, 2): {3: [(4,)]}}),
    *(Counter([1]), OrderedDict({1: 1}), defaultdict(int, {1: 1}), {"a": 1, "b": 2}, {"b": 2, "a": 1}),
    *(np.zeros(2), np.zeros((1, 2)), np.zeros(2, np.int64), np.zeros((0, 3)), np.array(["ab"]), objects([[1], {2}])),
]


def round_trip(value):
    return unpack(np.frombuffer(bytearray(pack(value)), np.uint8))


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_a_value_comes_back_with_its_type(value):
    assert repr(round_trip([value])) == repr([value])


def test_values_that_differ_in_type_or_content_have_different_keys():
    assert len(set(value_keys(objects(VALUES)))) == len(VALUES)
    assert value_keys(objects([{0, 8}]))[0] == value_keys(objects([{8, 0}]))[0]
    assert value_keys(np.zeros((1, 2)))[0] != value_keys(np.zeros((1, 2), np.int64))[0]


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_keep_their_bits_and_layout(array):
    for given_array, back in zip((array, array.T), round_trip([array, array.T]), strict=True):
        assert (back.dtype, back.shape, back.tobytes()) == (given_array.dtype, given_array.shape, given_array.tobytes())
        assert back.flags.f_contiguous == given_array.flags.f_contiguous
        assert back.flags.writeable and back.flags.aligned


@pytest.mark.parametrize("last", [4999, 0, 127, 128, -129, 40_000, 2**31, 0.5, -0.0, np.nan, np.inf])
@pytest.mark.parametrize("modulus", [100, 5000])
def test_shrinking_a_long_array_loses_nothing(last, modulus):
    array = np.append(np.arange(4999) % modulus, last)
    back = round_trip(array)
    assert (back.dtype, back.tobytes()) == (array.dtype, array.tobytes())


def test_codes_and_shared_arrays_take_little_room():
    noise = np.random.default_rng(0).random(10_000)
    assert len(pack([noise, noise, np.arange(10_000), np.arange(10_000) % 7])) < 80_000 + 10_000 + 500


def test_encodings_nest():
    back = round_trip(Bundle(a=Ragged.of_lengths(Bundle(b=Ragged.of([[1], [2, 3], []], np.uint8)), [2, 1])))
    assert [[inner.b.tolist() for inner in row.a] for row in back] == [[[1], [2, 3]], [[]]]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_graphs_keep_their_attributes(kind):
    graph = kind([((0, 1), "b", {"label": "x"}), ("b", (0, 1), {"weight": 2})], name="g")
    graph.add_node(7, label="lone")
    back = round_trip(graph)
    assert type(back) is kind and list(back) == list(graph) and nx.utils.graphs_equal(back, graph)


@pytest.mark.parametrize(
    "value",
    [object(), print, namedtuple("P", "x")(1), np.zeros(1, "i1,i1"), defaultdict(lambda: 1), [10**5000]],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_kept_is_refused(value):
    with pytest.raises(Unpackable):
        pack(value)


@pytest.mark.parametrize("outline", [{"os.system": "true"}, {"array": ["O", [1], 0]}, {"array": ["f8", [99], 0]}])
def test_unpacking_builds_only_the_listed_types(outline):
    text = json.dumps(outline).encode()
    with pytest.raises((KeyError, ValueError)):
        unpack(np.frombuffer(len(text).to_bytes(8, "little") + text + bytes(64), np.uint8))
