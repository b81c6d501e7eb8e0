"""The tasks that train a model. The two sides' models differ, so nearkin's must be about as accurate, or better."""

import logging

import numpy as np
import pyarrow as pa
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline

import nearkin as nk
from benchmarks import records
from benchmarks.data import diamonds
from benchmarks.matching import group_f1, link_f1
from benchmarks.speed.plain import Coding, gower
from benchmarks.speed.racing import Job, Sides


def weights(count, k=10):
    """Whether a diamond's price is above the median, for as many rows again."""
    table = diamonds(2 * count)
    dear = (prices := table.pop("price").to_numpy()) > np.median(prices)
    known, asked, labels, truth = table[:count], table[count:], dear[:count], dear[count:]

    def ours():
        return nk.classify(nk.learn(gower(known).fit(known), labels, k=k).fit(known), labels, asked, k=k)

    def theirs():
        coding, model = Coding(known), make_pipeline(NeighborhoodComponentsAnalysis(), KNeighborsClassifier(k))
        return model.fit(coding.one_hot(known), labels).predict(coding.one_hot(asked))

    return Sides(
        ours, "NeighborhoodComponentsAnalysis", theirs, lambda a, b: np.mean(a == truth) > np.mean(b == truth) - 0.02
    )


def trained_splink(tables):
    """A model for the made-up people, trained without labels as Splink's tutorial does, and its likely pairs."""
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    blocks = [block_on(*names) for names in [["family"], ["phone"], ["street"], ["born"], ["given", "postcode"]]]
    settings = SettingsCreator(
        link_type="dedupe_only" if len(tables) == 1 else "link_only",
        unique_id_column_name="id",
        blocking_rules_to_generate_predictions=blocks,
        comparisons=[
            *(compare.JaroWinklerAtThresholds(name) for name in ["given", "family", "street", "town"]),
            *(compare.LevenshteinAtThresholds(name, 1) for name in ["born", "postcode", "phone"]),
        ],
    )
    database = DuckDBAPI()
    linker = Linker([database.register(table) for table in tables], settings, log_level=logging.ERROR)
    sure = [block_on("family", "born"), block_on("given", "phone")]
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.7)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for name in ("phone", "born"):
        linker.training.estimate_parameters_using_expectation_maximisation(
            block_on(name), estimate_without_term_frequencies=True
        )
    return linker, linker.inference.predict(threshold_match_probability=0.5)


def people(count):
    table, truth = records.people(count)
    return pa.table({"id": np.arange(count), **table}), truth


def duplicates(count):
    table, truth = people(count)

    def theirs():
        linker, pairs = trained_splink([table])
        groups = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, 0.9).as_pyarrow_table()
        return groups.sort_by("id")["cluster_id"].to_numpy()

    return Sides(
        lambda: nk.duplicates(table, id="id").labels,
        "Splink",
        theirs,
        lambda ours, theirs: group_f1(ours, truth) > group_f1(theirs, truth) - 0.02,
    )


def links(count):
    table, truth = people(count)
    halves = table[: count // 2], table[count // 2 :]
    rows = pa.table({"id": table["id"], "person": truth})
    both = rows[: count // 2].join(rows[count // 2 :], "person", join_type="inner", right_suffix="_r")
    true = set(zip(both["id"].to_pylist(), both["id_r"].to_pylist(), strict=True))

    def theirs():
        pairs = trained_splink(halves)[1].as_pyarrow_table()
        return set(map(tuple, np.sort([pairs["id_l"], pairs["id_r"]], axis=0).T.tolist()))

    def agree(ours, theirs):
        return link_f1(ours, true) > 2 * len(theirs & true) / (len(theirs) + len(true)) - 0.02

    return Sides(lambda: nk.link(*halves, id="id"), "Splink", theirs, agree)


CASES = [Job("learn", weights, (300, 3_000)), Job("match_people", duplicates), Job("link_people", links)]
