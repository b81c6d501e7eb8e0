"""Duplicates and links with the defaults: accuracy, calibration, and time beside Splink."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

import nearkin as nk
from benchmarks import records
from benchmarks.harness import added_memory, duration, heading, note, public_data, report, timed

# Those of Splink's own example for this table.
BLOCKING = [
    ("substr(first_name, 1, 3)", "substr(surname, 1, 4)"),
    ("surname", "dob"),
    ("first_name", "dob"),
    ("postcode_fake", "first_name"),
    ("postcode_fake", "surname"),
    ("dob", "birth_place"),
    ("substr(postcode_fake, 1, 3)", "dob"),
    ("substr(postcode_fake, 1, 3)", "first_name"),
    ("substr(postcode_fake, 1, 3)", "surname"),
    ("substr(first_name, 1, 2)", "substr(surname, 1, 2)", "substr(dob, 1, 4)"),
]
BANDS = [0, 0.1, 0.5, 0.9, 0.99, 1.01]


def pair_count(labels: np.ndarray) -> int:
    sizes = np.unique(labels, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def group_f1(labels: np.ndarray, truth: np.ndarray) -> float:
    return 2 * pair_count(labels * (truth.max() + 1) + truth) / (pair_count(labels) + pair_count(truth))


def link_f1(found: Any, true: set[Any]) -> float:
    pairs = {(pair.query, pair.id) for pair in found.pairs}
    return 2 * len(pairs & true) / (len(pairs) + len(true))


def calibration(scores: np.ndarray, right: np.ndarray) -> None:
    """How often the pairs in each band of probability are right."""
    bands, error = np.digitize(scores, BANDS) - 1, 0.0
    for band in np.unique(bands):
        said, seen = scores[bands == band], right[bands == band]
        error += abs(said.sum() - seen.sum()) / len(scores)
        note(f"  {len(said):,} pairs said to be {said.mean():.3f}", f"{seen.mean():.3f} are")
    note("  mean error of calibration", f"{error:.3f}")


def splink(table: pl.DataFrame) -> tuple[np.ndarray, Callable[[float], np.ndarray]]:
    """Trains as that example does. Gives the labels at one threshold, and a function for those at others."""
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        blocking_rules_to_generate_predictions=[block_on(*rule) for rule in BLOCKING],
        comparisons=[
            compare.ForenameSurnameComparison("first_name", "surname", forename_surname_concat_col_name="names"),
            compare.DateOfBirthComparison("dob", input_is_string=True),
            compare.PostcodeComparison("postcode_fake"),
            *(compare.ExactMatch(n).configure(term_frequency_adjustments=True) for n in ["birth_place", "occupation"]),
        ],
    )
    rows = table.with_columns(names=pl.col("first_name") + " " + pl.col("surname")).to_arrow()
    linker = Linker(DuckDBAPI().register(rows), settings, log_level=logging.ERROR)
    sure = [("first_name", "surname", "dob"), ("substr(first_name, 1, 2)", "surname", "substr(postcode_fake, 1, 2)")]
    rules = [block_on(*rule) for rule in [*sure, ("dob", "postcode_fake")]]
    linker.training.estimate_probability_two_random_records_match(rules, recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=5e6, seed=1)
    for rule in [("first_name", "surname"), ("dob",)]:
        linker.training.estimate_parameters_using_expectation_maximisation(
            block_on(*rule), estimate_without_term_frequencies=True
        )
    predictions = linker.inference.predict()

    def labels(threshold: float) -> np.ndarray:
        clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(predictions, threshold)
        return pl.DataFrame(clusters.as_pyarrow_table()).sort("id")["cluster_id"].to_numpy()

    return labels(0.95), labels


def groups(found: Any, truth: np.ndarray, least: float) -> None:
    report("pair F1", group_f1(found.labels, truth), at_least=least)
    calibration(found.pairs.scores, truth[found.pairs.query_rows] == truth[found.pairs.rows])


def people() -> None:
    heading("Historical people")
    if folder := public_data("matching/people"):
        table, truth = pl.read_csv(folder / "people.csv.gz"), pl.read_csv(folder / "truth.csv")["entity"].to_numpy()
        ours, theirs = timed(lambda: nk.duplicates(table, id="id"), 2), timed(lambda: splink(table), 2)
        groups(ours.answer, truth, 0.9)
        best = max(group_f1(theirs.answer[1](threshold), truth) for threshold in (0.5, 0.8, 0.9, 0.95, 0.99))
        note("Splink's pair F1, at the best of five thresholds", f"{best:.3f}")
        note("time, and Splink's", f"{duration(ours.seconds)}, {duration(theirs.seconds)}")
        report("times as fast", theirs.seconds / ours.seconds, at_least=1)
        index, asked = ours.answer.index, table.drop("id").head(50).to_dicts()
        note("a record's top_k", duration(timed(lambda: [index.top_k(each, k=1) for each in asked]).seconds / 50))
        _, firsts = np.unique(truth, return_index=True)
        note(f"pairs found in one row each of {len(firsts):,}", str(len(nk.duplicates(table[firsts], id="id").pairs)))


def chicago() -> None:
    heading("Chicago's early-childhood sites")
    if folder := public_data("matching/chicago"):
        table, truth = nk.read(folder / "sites.csv"), pl.read_csv(folder / "truth.csv")["entity"].to_numpy()
        groups(nk.duplicates(table, id="id"), truth, 0.88)
        _, firsts = np.unique(truth, return_index=True)
        note(f"pairs found in one row each of {len(firsts):,}", str(len(nk.duplicates(table[firsts], id="id").pairs)))


def tables() -> None:
    heading("Whole tables, one to one")
    for name, left, right, least in [("dblp_acm", "dblp", "acm", 0.98), ("fodors_zagats", "fodors", "zagats", 0.96)]:
        if folder := public_data(f"matching/{name}"):
            found = nk.link(nk.read(folder / f"{left}.csv"), nk.read(folder / f"{right}.csv"), id="id", one_to_one=True)
            true = set(pl.read_csv(folder / "matches.csv").rows())
            report(f"{name}, F1", link_f1(found, true), at_least=least)
            calibration(found.pairs.scores, np.array([(pair.query, pair.id) in true for pair in found.pairs]))


def software() -> None:
    heading("Amazon-Google's test pairs, with its other pairs as labels")
    if not (folder := public_data("matching/amazon_google")):
        return
    pairs, sides = pl.read_csv(folder / "labelled_pairs.csv.gz"), []
    for side in ("left", "right"):
        names = {f"{side}_{name}": name for name in ("title", "manufacturer", "price")}
        rows = pairs.select(*names).unique(maintain_order=True)
        pairs = pairs.join(rows.with_row_index(side), on=list(names), nulls_equal=True, maintain_order="left")
        sides.append(rows.rename(names))
    test, known = pairs.filter(split="test"), pairs.filter(pl.col("split") != "test")
    similar, dissimilar = (set(known.filter(label=label).select("left", "right").rows()) for label in (1, 0))
    asked, right = test.select("left", "right").rows(), test["label"].to_numpy() == 1

    def f1(found: Any) -> float:
        accepted = {(pair.query, pair.id) for pair in found.pairs}
        said = np.array([pair in accepted for pair in asked])
        return 2 * (said & right).sum() / (said.sum() + right.sum())

    report("F1", f1(nk.link(*sides, similar=similar, dissimilar=dissimilar - similar)), at_least=0.756)
    note("with no labels", f"{f1(nk.link(*sides)):.3f}")


def febrl() -> None:
    heading("FEBRL, without its social security numbers")
    if folder := public_data("matching/febrl"):
        one, left, right = (nk.read(folder / f"dataset{name}.csv") for name in ("1", "4a", "4b"))
        options: Any = {"id": "rec_id", "exclude": "soc_sec_id"}
        truth = one["rec_id"].str.extract(r"(\d+)").cast(int).to_numpy()
        note("pair F1 in set 1", f"{group_f1(nk.duplicates(one, **options).labels, truth):.4f}")
        true = set(pl.read_csv(folder / "dataset4_matches.csv").rows())
        note("F1 in set 4, one to one", f"{link_f1(nk.link(left, right, one_to_one=True, **options), true):.4f}")
        note("pairs found in 4a, which has none", str(len(nk.duplicates(left, **options).pairs)))


def million() -> None:
    heading("A million generated people")
    cells, truth = records.people(1_000_000)
    table = pl.DataFrame(cells)
    del cells
    memory, run = added_memory(lambda: timed(lambda: nk.duplicates(table), 1))
    note("pair F1", f"{group_f1(run.answer.labels, truth):.4f}")
    report("seconds", run.seconds, at_most=180)
    report("GB", memory / 1e9, at_most=4)


def main() -> None:
    for part in (people, chicago, tables, software, febrl, million):
        part()
