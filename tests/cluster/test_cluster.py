"""A real cluster gives what one machine gives, whether the index is replicated or sharded."""

import gc
import os
import signal
import socket
import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client

import nearkin as nk
from nearkin.distributed import regions
from nearkin.index import sharding
from nearkin.metrics import Numeric
from tests.cli.conftest import nearkin  # noqa: F401
from tests.engine import outside_metrics as outside
from tests.engine.random_cases import assert_same, catalogue, random_case, random_options, random_stack
from tests.samples import SAMPLES

SIZE = 90


def partitioned(table, parts=3):
    return dd.from_pandas(pd.DataFrame(table), npartitions=parts, sort=False)


def with_lists_kept(table, parts=3):
    """As the error asks, for a metric that cannot read a list from text."""
    with dask.config.set({"dataframe.convert-string": False}):
        return partitioned(table, parts)


def plain_case(seed):
    return random_case(np.random.default_rng(seed), SIZE)


def costly_case(seed):
    rng = np.random.default_rng(seed)
    table = {
        "name": ["".join(rng.choice(list("abc"), 5)) for _ in range(SIZE)],
        "basket": [rng.choice(list("pqrstu"), 3).tolist() if rng.random() < 0.8 else None for _ in range(SIZE)],
        "curve": [rng.integers(4, size=rng.integers(5, 9)).tolist() for _ in range(SIZE)],
        "uphill": outside.points(rng, SIZE),
    }
    fields = {"name": "levenshtein", "basket": "jaccard", "curve": "dtw", "uphill": outside.Uphill()}
    return nk.Stack(dict(list(fields.items())[: 3 + seed % 2])), table


CASES = [*((plain_case, seed) for seed in range(4)), (costly_case, 0), (costly_case, 1)]


def searches(stack, table, seed, local):
    options = random_options(np.random.default_rng(seed), stack, SIZE)
    queries = pd.DataFrame(table)[::7].reset_index(drop=True)
    threshold = float(np.median(local.top_k_many(k=3).scores))
    return [
        lambda index, **how: index.top_k_many(k=4, **options, **how),
        lambda index, **how: index.top_k_many(queries, k=40, **options, **how),
        lambda index, **how: index.join(threshold=threshold, **options, **how),
        lambda index, **how: index.join(queries, threshold, **options, **how),
    ]


@pytest.mark.parametrize(("case", "seed"), CASES)
def test_replicated_and_sharded_searches_equal_one_machines(client, case, seed):
    stack, table = case(seed)
    try:
        sharded = stack.fit(partitioned(table), client=client)
    except nk.NearkinError as refusal:
        assert "convert-string" in str(refusal)
        sharded = stack.fit(with_lists_kept(table), client=client)
    local = stack.fit(table)
    for search in searches(stack, table, seed, local):
        expected = search(local)
        assert_same(search(local, client=client), expected)
        assert_same(search(sharded), expected)


@pytest.fixture(scope="module")
def lot(client):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"car": [f"c{n}" for n in rng.permutation(SIZE)], "price": rng.integers(50, size=SIZE)})
    table["color"] = rng.choice(["Red", "Blue", "Green"], SIZE)
    stack = nk.Stack({"price": "numeric", "color": "goodall"})
    return table, stack.fit(table, id="car"), stack.fit(dd.from_pandas(table, 4), id="car", client=client)


def test_a_sharded_index_answers_single_queries_and_shows_its_rows(client, lot):
    _, local, sharded = lot
    for query in ("c5", "c77", {"color": "red"}):
        ours, expected = (index.top_k(query, k=30, where=nk.col("price") > 9) for index in (sharded, local))
        assert_same(local.top_k(query, k=30, where=nk.col("price") > 9, client=client), expected)
        assert ours.to_polars(columns=True).equals(expected.to_polars(columns=True))
    assert sharded.explain("c5", "c77") == local.explain("c5", "c77")
    assert sharded.similarity({"price": 3}, "c77") == local.similarity({"price": 3}, "c77")
    assert len(sharded.top_k("c5", where=nk.col("price") > 99).to_pandas(columns=True)) == 0


def test_queries_may_be_a_dask_frame(client, lot):
    table, local, sharded = lot
    for queries in (table[:40], table[:40].drop(columns="car")):
        expected = local.top_k_many(queries, k=2)
        assert_same(local.top_k_many(dd.from_pandas(queries, 3), k=2, client=client), expected)
        assert_same(sharded.top_k_many(dd.from_pandas(queries, 3), k=2), expected)


def test_the_index_of_a_dask_frame_gives_the_ids_if_it_has_a_name_or_divisions(client, lot):
    table, local, _ = lot
    later = dd.from_pandas(table[20:], 3)
    assert_same(local.stack.fit(later, client=client).top_k(25), local.stack.fit(table[20:]).top_k(25))
    frame = dd.from_pandas(table.set_index("car"), 3, sort=False)
    assert_same(local.stack.fit(frame, client=client).top_k("c5"), local.top_k("c5"))


@pytest.mark.parametrize("threshold", [0.9, 1.0])
def test_results_go_to_parquet(client, lot, tmp_path, threshold):
    _, local, sharded = lot
    expected = local.join(threshold=threshold)
    for name, index, how in [("here", local, {}), ("replicated", local, {"client": client}), ("sharded", sharded, {})]:
        assert index.write_join(tmp_path / name, threshold=threshold, **how) == len(expected)
        assert pl.read_parquet(tmp_path / name).rows() == list(expected)
    assert sharded.write_top_k(tmp_path / "top", k=2) == 2 * SIZE
    with pytest.raises(nk.NearkinError, match="exists already"):
        local.write_top_k(tmp_path / "top")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["here", "replicated", "sharded", "top"]


def test_tasks_take_a_client_or_a_sharded_index(client, lot):
    _, local, sharded = lot
    expected = nk.duplicates(local, threshold=0.93).labels.tolist()
    assert 1 < len(set(expected)) < SIZE
    assert nk.duplicates(local, threshold=0.93, client=client).labels.tolist() == expected
    assert nk.duplicates(sharded, threshold=0.93).labels.tolist() == expected
    np.testing.assert_array_equal(nk.outliers(local, k=3, client=client), nk.outliers(local, k=3))


def test_a_wild_value_is_an_outlier_in_shards_too(client):
    table = {"x": [*range(50), 5000, *range(50, 89)]}
    stack = nk.Stack({"x": nk.metric("numeric", transform="rank"), "y": "nominal"})
    scores = nk.outliers(stack.fit(partitioned(table | {"y": ["a"] * SIZE}), client=client))
    assert scores[50] > 0.9 > 0.2 > np.delete(scores, 50).max()


def test_every_metric_scores_alike_in_shards_or_says_that_it_cannot(client):
    size = min(len(cells) for _, cells in SAMPLES.values())
    table = {name: pd.Series(cells[:size], dtype=object) for name, (_, cells) in SAMPLES.items()}
    metrics = {name: nk.metric(name, **options) for name, (options, _) in SAMPLES.items()}
    frame = with_lists_kept(table)
    for name in ("isomap", "snn"):
        with pytest.raises(nk.NearkinError, match=f"'{name}' depends on all the rows"):
            nk.Stack({name: metrics[name]}).fit(frame, client=client)
    everything = nk.Stack(metrics).fit(table)
    assert_same(everything.top_k_many(k=3, client=client, method="scan"), everything.top_k_many(k=3, method="scan"))

    stack = nk.Stack({name: metric for name, metric in metrics.items() if metric.shardable})
    pairs = np.indices((size, size)).reshape(2, -1)
    sharded = stack.fit(frame, client=client).collect()
    np.testing.assert_allclose(sharded.compare(*pairs)[0], stack.fit(table).compare(*pairs)[0], rtol=0, atol=1e-9)


def test_ranges_counts_and_covariances_are_merged_exactly_and_scales_come_from_one_sample(client, monkeypatch):
    monkeypatch.setattr(sharding, "SAMPLE", 12)
    rng = np.random.default_rng(0)
    table = {
        "x": np.sort(rng.normal(size=SIZE)) + 1e6,
        "y": rng.normal(size=SIZE),
        "c": sorted(rng.choice(list("aab"), SIZE)),
    }
    table["text"] = [" ".join(rng.choice([f"w{n}" for n in range(40)], 3)) for _ in range(SIZE)]
    spread = {"metric": "mahalanobis", "columns": ["x", "y"], "scale": 1}
    merged = nk.Stack({"x": "numeric", "c": "iof", "text": "tfidf", "spread": spread})
    matrix = merged.fit(partitioned(table), client=client).collect().matrix()
    np.testing.assert_allclose(matrix, merged.fit(table).matrix(), rtol=0, atol=1e-9)

    sampled = nk.Stack({"p": {"metric": "euclidean", "columns": ["x", "y"]}})
    in_three, in_five = (sampled.fit(partitioned(table, parts), client=client) for parts in (3, 5))
    frozen = in_three.collect()
    assert frozen.similarity(0, 1) != sampled.fit(table).similarity(0, 1)
    assert_same(in_three.top_k_many(k=3), frozen.top_k_many(k=3))
    assert_same(in_five.top_k_many(k=3), frozen.top_k_many(k=3))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"id": [1, 2, 3, 2], "x": [1, 2, 3, 4]}, "The id 2 is repeated, in different partitions"),
        ({"id": list("abca"), "x": [1, 2, 3, 4]}, "The id 'a' is repeated"),
        ({"id": [1, 2, 3, 3], "x": [1, 2, 3, 4]}, "The id 3 is repeated, in rows 2 and 3"),
        ({"id": [1, 2, 3, 4], "x": [1, 2, 3, "lots"]}, "Field 'x', row 4: 'lots'"),
        ({"id": [1, 2, 3, 4], "x": [1, 2, "2024-01-01", "2024-01-02"]}, "dates and others numbers"),
        ({"id": [1, 2, 3, 4], "y": [1, 2, 3, 4]}, "Unknown column 'x'"),
        ({"id": [], "x": []}, "The table is empty"),
    ],
)
def test_a_bad_sharded_table_is_explained(client, table, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.Stack({"x": "numeric"}).fit(partitioned(table, 2), id="id", client=client)


def test_other_mistakes_are_explained(client, lot):
    table, local, sharded = lot
    for mistake, message in [
        (lambda: sharded.top_k("nobody"), "No row has the id"),
        (lambda: sharded.top_k("c5", where=nk.col("price") < nk.col("price").mean()), "one row at a time"),
        (lambda: sharded.top_k("c5", where=nk.col("prise") < 1), "Did you mean 'price'"),
        (lambda: sharded.matrix(), r"collect\(\)"),
        (lambda: sharded.join(threshold=0, memory=1000), "More than"),
        (lambda: local.join(threshold=1, client="somewhere"), r"takes a dask\.distributed\.Client"),
        (lambda: local.stack.fit(table, client=client), "Only a Dask frame"),
    ]:
        with pytest.raises(nk.NearkinError, match=message):
            mistake()


def test_a_worker_without_the_plugin_or_with_another_version_is_reported_first(client, install_plugins, monkeypatch):
    install_plugins(
        only_here="""
import nearkin as nk

class Local(nk.Metric):
    name = "local"
    def measure(self, a, b):
        return 1.0

@nk.hookimpl
def nearkin_metrics():
    return [Local]
"""
    )
    table = {"x": [1, 2]}
    with pytest.raises(nk.NearkinError, match=r"worker tcp://127\.0\.0\.1.* lacks the metric 'local'"):
        nk.Stack({"x": "local"}).fit(table).top_k_many(client=client)
    monkeypatch.setattr(Numeric, "version", 2)
    with pytest.raises(nk.NearkinError, match=r"has the metric 'numeric' in version 1.*client has version 2"):
        nk.Stack({"x": "numeric"}).fit(partitioned(table), client=client)


@pytest.mark.parametrize(
    "command",
    [("top", "--like", 3), ("top", "--all"), ("join", "--threshold", 0.7), ("duplicates", "--threshold", 0.8)],
)
def test_a_command_gives_the_same_on_a_scheduler(client, nearkin, command):  # noqa: F811
    def tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    arguments, before = (command[0], "cars.csv", "--id", "car", "--format", "csv", *command[1:]), tasks_run()
    assert nearkin(*arguments, "--scheduler", client.scheduler.address).csv == nearkin(*arguments).csv != []
    assert tasks_run() > before


def test_an_unreachable_scheduler_is_an_error(nearkin, monkeypatch):  # noqa: F811
    monkeypatch.setattr("nearkin.cli.options.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        run = nearkin("top", "cars.csv", "--all", "--scheduler", f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
    assert (run.code, run.out) == (1, "")
    assert "Cannot reach a Dask scheduler" in run.err


def copies(client):
    names = client.run(lambda dask_worker: [name for name in dask_worker.plugins if name.startswith("nearkin")])
    return [name for held in names.values() for name in held]


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.05)
    return holds()


def test_an_index_is_sent_once_and_freed_with_the_index_or_the_client(client):
    def ours():
        return [name for name in copies(client) if other.id in name]

    with Client(client.scheduler.address, set_as_default=False) as other:
        index = nk.Stack({"x": "numeric"}).fit({"x": [1, 2, 3]})
        index.top_k_many(client=other)
        sent = ours()
        index.join(threshold=0, client=other)
        assert len(sent) == 2
        assert ours() == sent
        del index
        gc.collect()
        assert eventually(lambda: not ours())
        index = nk.Stack({"x": "numeric"}).fit({"x": [1, 2, 3]})
        index.top_k_many(client=other)
        assert len(ours()) == 2
    assert eventually(lambda: not ours())


@pytest.mark.parametrize("sharded", [False, True])
def test_a_worker_killed_in_the_middle_of_a_join_loses_nothing(client, sharded, tmp_path):
    client.wait_for_workers(2)
    table = {"p": outside.points(np.random.default_rng(0), 400)}
    stack = nk.Stack({"p": outside.Crow(scale=1)})
    local = stack.fit(table)
    index = stack.fit(with_lists_kept(table, 4), client=client) if sharded else local
    victims, killed_at = [min(client.run(os.getpid).values())], []

    def kill_one(done, total):
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)
            killed_at.append(done / total)

    index.write_join(tmp_path / "pairs", threshold=0.5, client=client, progress=kill_one)
    assert killed_at[0] < 0.5
    assert pl.read_parquet(tmp_path / "pairs").rows() == list(local.join(threshold=0.5))
    client.wait_for_workers(2)


def test_a_filter_works_on_a_shard_where_its_column_is_all_gaps(client):
    frame = dd.from_pandas(pd.DataFrame({"x": [1, 2, 3, 7], "town": ["Bath", "York", None, None]}), npartitions=2)
    sharded = nk.Stack({"x": "numeric"}).fit(frame, client=client)
    assert sharded.top_k({"x": 7}, where=nk.col("town").str.starts_with("B")).ids.tolist() == [0]
    assert sharded.top_k({"x": 7}, where=nk.col("town").is_null()).ids.tolist() == [3, 2]


def test_a_collected_index_takes_more_rows_by_their_index(client):
    cars = pd.DataFrame({"car": ["a", "b", "c"], "x": [1, 4, 3]}).set_index("car")
    index = nk.Stack({"x": "numeric"}).fit(dd.from_pandas(cars[:2], npartitions=2), client=client).collect()
    assert index.add(cars[2:]).top_k("c").to_polars(columns=True).select("id", "x").rows() == [("b", 4), ("a", 1)]


@pytest.mark.parametrize("remote", [False, True])
def test_an_empty_result_is_written_with_the_types_of_a_full_one(client, remote, tmp_path):
    index = nk.Stack({"x": "numeric"}).fit({"car": ["a", "b", "c"], "x": [1, 2, 4]}, id="car")
    for threshold in (0, 1):
        index.write_join(tmp_path / f"at{threshold}", threshold=threshold, client=client if remote else None)
    full, empty = (pl.read_parquet(tmp_path / name) for name in ("at0", "at1"))
    assert (len(full), len(empty), empty.schema) == (3, 0, full.schema)


def test_a_row_with_gaps_bridges_no_duplicates_across_shards(client):
    table = pd.DataFrame({"name": ["Ann", "Bob", None, "Ann"], "town": ["Oslo"] * 4})
    sharded = nk.Stack(dict.fromkeys(table, "nominal")).fit(dd.from_pandas(table, npartitions=2), client=client)
    assert nk.duplicates(sharded, 1.0).groups == [[0, 3]]


@pytest.mark.parametrize("seed", range(2))
def test_examples_relative_filters_and_limits_work_on_a_cluster(client, seed):
    rng = np.random.default_rng(seed)
    table = catalogue(rng, SIZE)
    local = (stack := random_stack(rng)).fit(pd.DataFrame(table))
    queries, shaped = pd.DataFrame(table)[::9], {"same": "shop", "different": "brand"}
    for index, how in [(local, {"client": client}), (stack.fit(with_lists_kept(table), client=client), {})]:
        for search in (
            lambda index, **how: index.top_k_many(k=3, **shaped, **how),
            lambda index, **how: index.top_k_many(queries, k=5, limit_per={"brand": 2}, different="shop", **how),
            lambda index, **how: index.top_k_many(of=[80, 3, 41, 3], limit_per={"size": 1}, **how),
            lambda index, **how: index.join(threshold=0.3, **shaped, **how),
            lambda index, **how: index.top_k(like=[80, {"price": 9, "size": 1}], unlike=[41], **how),
        ):
            assert_same(search(index, **how), search(local))
    with pytest.raises(nk.NearkinError, match="`limit_per` takes one column"):
        index.top_k(3, limit_per={"brand": 2, "shop": 1})


@pytest.mark.parametrize(("seed", "fan_out"), [(0, 24), (1, 2), (2, 24)])
def test_shards_by_region_give_what_one_machine_gives(client, monkeypatch, seed, fan_out):
    monkeypatch.setattr(regions, "FEWEST_ROWS", 0)
    monkeypatch.setattr(regions, "_FAN_OUT", fan_out)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(catalogue(rng, 120))[["price", "size", "brand", "name", "shop"]]
    fields = {"price": "numeric", "size": "numeric", "brand": "nominal", "name": "levenshtein"}
    stack = nk.Stack(fields, {"name": seed / 4}, ["mean", "min", "mean"][seed], on_gap=[None, None, "skip"][seed])
    local, sharded, mask = stack.fit(frame), stack.fit(partitioned(frame, 5), client=client), rng.random(120) < 0.6
    for search in (
        lambda index: index.top_k_many(k=3, where=mask),
        lambda index: index.top_k_many(frame[::5], k=2, limit_per={"shop": 1}, where=nk.col("size") > 0),
        lambda index: index.join(threshold=0.85, where=mask),
    ):
        assert search(sharded).to_polars(["name"]).equals(search(local).to_polars(["name"]))
    assert sharded.ids.tolist() == list(range(120))
    assert np.array_equal(sharded.presence(), local.presence())
    assert np.array_equal(sharded.collect().matrix(), local.matrix(), equal_nan=True)


def test_a_query_visits_only_the_shards_that_can_still_win(client, monkeypatch):
    monkeypatch.setattr(regions, "FEWEST_ROWS", 0)
    table = {"x": np.random.default_rng(0).permutation(400)}
    sharded, visits = nk.Stack({"x": "numeric"}).fit(partitioned(table, 8), client=client), []
    submit = client.submit
    monkeypatch.setattr(client, "submit", lambda task, *a, **o: visits.append(task.__name__) or submit(task, *a, **o))
    assert sorted(table["x"][sharded.top_k({"x": 199.5}, k=4).ids]) == [198, 199, 200, 201]
    assert visits.count("among") == 2
