"""How good the tasks' answers are on public data. It times nothing.

Stacks are `Stack.infer`'s guess unless one is named, and whatever is learned or chosen sees no test label.
"""

import warnings

import numpy as np
import polars as pl

import nearkin as nk
from benchmarks.harness import heading, note, public_data, report
from nearkin.tasks import strangest, thresholds

FOLDS = 5
NOISE_COLUMNS = 20


def ucr() -> None:
    heading("1-NN errors on the UCR archive's test sets, against its published counts")
    cases = [
        ("GunPoint", "Euclidean", {"metric": "euclidean"}, 13),
        ("GunPoint", "DTW", {"metric": "dtw"}, 14),
        ("OSULeaf", "Euclidean", {"metric": "euclidean"}, 116),
        ("OSULeaf", "DTW, radius 30", {"metric": "dtw", "window": 30}, 94),
    ]
    if (folder := public_data("ucr")) is None:
        return
    for name, title, metric, published in cases:
        train, test = (pl.read_csv(next(folder.glob(f"{name}_{part}.*"))) for part in ("TRAIN", "TEST"))
        index = nk.Stack({"series": metric}).fit({"series": train.drop("label").to_numpy()})
        guesses = nk.classify(index, train["label"], {"series": test.drop("label").to_numpy()}, k=1)
        report(f"{name}, {title}", (guesses != test["label"].to_numpy()).sum(), at_least=published, at_most=published)


def febrl() -> None:
    heading("Duplicates in FEBRL 1 without rec_id or soc_sec_id, at the threshold suggested without labels")
    if (folder := public_data("matching/febrl")) is None:
        return
    people = nk.read(folder / "dataset1.csv")
    truth = set(map(frozenset, pl.read_csv(folder / "dataset1_matches.csv").iter_rows()))
    stacks = {
        "inferred stack": nk.Stack.infer(people, exclude=["rec_id", "soc_sec_id"]),
        "levenshtein on every column": nk.Stack(
            {name: "levenshtein" for name in people.columns if name not in ("rec_id", "soc_sec_id")}
        ),
    }
    for title, stack in stacks.items():
        index = stack.fit(people, id="rec_id")
        threshold = thresholds(index).suggested
        groups = nk.duplicates(index, threshold).groups
        found = {frozenset((a, b)) for group in groups for a in group for b in group if a != b}
        report(f"pair F1, {title}, at {threshold}", 2 * len(found & truth) / (len(found) + len(truth)), at_least=0.98)


def dblp_acm() -> None:
    heading("DBLP-ACM's test pairs, with weights and threshold from its training pairs (Magellan: 0.984)")
    if (path := public_data("matching/dblp_acm/labelled_pairs.csv.gz")) is None:
        return
    pairs = pl.read_csv(path, infer_schema_length=None)
    train, test = (pairs.filter(split=split) for split in ("train", "test"))

    def side(pairs: pl.DataFrame, prefix: str) -> pl.DataFrame:
        return pairs.select(pl.col(f"^{prefix}.*$").name.map(lambda name: name.removeprefix(prefix)))

    def f1(index: nk.Index, threshold: float) -> float:
        records = zip(side(test, "left_").to_dicts(), side(test, "right_").to_dicts(), strict=True)
        guessed = np.array([index.similarity(a, b) >= threshold for a, b in records])
        return 2 * (guessed & (test["label"] == 1).to_numpy()).sum() / (guessed.sum() + test["label"].sum())

    rows = pl.concat([side(train, "left_"), side(train, "right_")])
    positions, alike = np.arange(len(rows)).reshape(2, -1).T, (train["label"] == 1).to_numpy()
    index = nk.Stack.infer(rows).fit(rows)
    for loss in ("squares", "auto"):
        learned = nk.learn(index, similar=positions[alike], dissimilar=positions[~alike], loss=loss)
        quality, tested = learned.report, f1(learned.fit(rows), learned.report.threshold)
        if loss == "squares":
            note("test F1 with least squares alone", f"{tested:.4f}")
        else:
            note("F1 in the training folds, equal and learned weights", f"{quality.before:.4f} -> {quality.after:.4f}")
            report(f"test F1 by default, which chose {quality.loss!r}", tested, at_least=0.96)


def diamonds() -> None:
    heading("The rank of diamonds' impossible rows among 53,940, by local outlier factor with k = 10")
    if (path := public_data("tables/diamonds.csv.gz")) is None:
        return
    table = pl.read_csv(path, infer_schema_length=None)
    ranked = strangest(nk.Stack.infer(table).fit(table), len(table) // 50, method="lof")
    for column, value in (("y", 58.9), ("z", 31.8)):
        rank = ranked.rows.tolist().index(table[column].index_of(value))
        report(f"{column} = {value}, blamed on {', '.join(ranked.reasons[rank])}", rank + 1, at_most=50)


def learned_weights() -> None:
    heading(f"1-NN accuracy in {FOLDS}-fold cross-validation, with the guess and with weights learned in each fold")
    cases = [
        ("tables/mpg.csv", "class", False, 5),
        ("tables/penguins.csv", "species", True, 5),
        ("categorical/house_votes_84.csv", "Class", True, None),
        ("categorical/soybean.csv", "Class", False, None),
        ("categorical/house_votes_84.csv", "Class", False, None),
        ("tables/penguins.csv", "species", False, None),
    ]
    for name, column, noisy, target in cases:
        if (path := public_data(name)) is None:
            continue
        table = pl.read_csv(path, infer_schema_length=None)
        equal, learned = _accuracies(_with_noise(table) if noisy else table, column)
        title = path.stem + f" and {NOISE_COLUMNS} noise columns" * noisy
        note(title, f"{equal:.1%} -> {learned:.1%}")
        if target:
            report(f"{title}: points gained", 100 * (learned - equal), at_least=target)


def _accuracies(table: pl.DataFrame, column: str) -> np.ndarray:
    folds, right = np.random.default_rng(0).permutation(len(table)) % FOLDS, np.zeros(2)
    for fold in range(FOLDS):
        train, test = table.filter(folds != fold), table.filter(folds == fold)
        index = nk.Stack.infer(train, exclude=column).fit(train)
        for place, tried in enumerate([index, nk.learn(index, column, k=1).fit(train)]):
            right[place] += (nk.classify(tried, column, test.drop(column)) == test[column].to_numpy()).sum()
    return right / len(table)


def _with_noise(table: pl.DataFrame) -> pl.DataFrame:
    """Half of the new columns hold uniform numbers, and half hold one of four labels."""
    random, size = np.random.default_rng(0), len(table)
    noise = (random.random(size) if n % 2 else random.choice(list("abcd"), size) for n in range(NOISE_COLUMNS))
    return table.with_columns(pl.Series(f"noise{n}", cells) for n, cells in enumerate(noise))


def main() -> None:
    with warnings.catch_warnings(action="ignore", category=nk.NearkinWarning):
        for part in (ucr, febrl, dblp_acm, diamonds, learned_weights):
            part()


if __name__ == "__main__":
    main()
