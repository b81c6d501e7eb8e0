"""How good the measures of texts and graphs are: TF-IDF on DBLP-ACM, word mover's on paraphrases, WL on MUTAG."""

import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

import nearkin as nk
from benchmarks.harness import heading, note, public_data, report

PENALTIES, SHUFFLES = (0.1, 1, 10, 100, 1000), 3
MODEL = "sentence-transformers/all-MiniLM-L6-v2"

# Model-written and model-labelled. The two sentences of a pair have no word in common.
PARAPHRASES = [
    ("The doctor treated a sick child", "One physician cured an ill kid"),
    ("A big dog chased the cat", "Some large hound pursued my kitten"),
    ("She purchased a cheap car", "He bought an inexpensive automobile"),
    ("Heavy rain flooded the town", "Severe storms submerged our village"),
    ("The teacher explained difficult mathematics", "A professor described hard algebra"),
    ("Soldiers attacked the ancient castle", "Troops assaulted an old fortress"),
    ("The chef cooked a delicious dinner", "Our cook prepared some wonderful supper"),
    ("A boat crossed the sea", "One ship sailed an ocean"),
    ("The singer performed beautiful songs", "A vocalist sang lovely melodies"),
    ("Police arrested the thief", "Cops caught a robber"),
    ("The company increased its profits", "A firm raised their earnings"),
    ("An author wrote many novels", "The writer penned numerous books"),
]


def record_matching() -> None:
    heading("TF-IDF on trigrams of title and authors: each ACM record's top 10 in DBLP")
    if not (folder := public_data("matching/dblp_acm")):
        return
    dblp, acm, matches = (pl.read_csv(folder / f"{name}.csv") for name in ("dblp", "acm", "matches"))
    true = set(zip(matches["acm_id"], matches["dblp_id"], strict=True))
    field = {"metric": "tfidf", "tokens": "trigrams", "columns": ["title", "authors"]}

    def with_nearkin() -> set[tuple[int, str]]:
        found = nk.Stack.from_dict({"fields": {"text": field}}).fit(dblp, id="id").top_k_many(acm, k=10)
        return set(zip(found.queries.tolist(), found.ids.tolist(), strict=True))

    def with_scikit_learn() -> set[tuple[int, str]]:
        rows, queries = (table["title"] + " " + table["authors"].fill_null("") for table in (dblp, acm))
        vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), sublinear_tf=True)
        search = NearestNeighbors(n_neighbors=10, metric="cosine", n_jobs=-1).fit(vectorizer.fit_transform(rows))
        ids = dblp["id"].to_numpy()[search.kneighbors(vectorizer.transform(queries), return_distance=False)]
        return set(zip(acm["id"].to_numpy().repeat(10).tolist(), ids.ravel(), strict=True))

    note("scikit-learn: matches found, %", f"{100 * len(true & with_scikit_learn()) / len(true):.2f}")
    report(f"of {len(true):,} matches found, %", 100 * len(true & with_nearkin()) / len(true), at_least=99.8)


def write_token_table(path: Path) -> None:
    """The model's vectors for whole words, in GloVe's format."""
    table = load_file(hf_hub_download(MODEL, "model.safetensors"))["embeddings.word_embeddings.weight"]
    tokens = Path(hf_hub_download(MODEL, "vocab.txt")).read_text("utf-8").split("\n")
    numbers = " ".join(["%.5g"] * table.shape[1])
    with path.open("w", encoding="utf-8") as file:
        for token, vector in zip(tokens, table, strict=False):
            if token.isalpha():
                file.write(f"{token} {numbers % tuple(vector.tolist())}\n")


def paraphrases(vectors: Path) -> None:
    heading(f"Word mover's distance on {len(PARAPHRASES)} model-labelled paraphrases, with the tokens of {MODEL}")
    assert not any(set(a.lower().split()) & set(b.lower().split()) for a, b in PARAPHRASES)
    queries, rows = ({"text": texts} for texts in zip(*PARAPHRASES, strict=True))

    def wins(metric: nk.Metric) -> np.ndarray:
        """For each sentence, how many of the unrelated ones its paraphrase outscores."""
        scores = nk.Stack({"text": metric}).fit(rows).matrix(queries)
        return (scores.diagonal()[:, None] > scores).sum(axis=1)

    counted, moved = wins(nk.metric("tfidf")), wins(nk.metric("word_mover", vectors=vectors))
    unrelated = len(PARAPHRASES) - 1
    note("TF-IDF: comparisons that the paraphrase wins", f"{counted.sum()} of {unrelated * len(PARAPHRASES)}")
    note("word mover: comparisons that the paraphrase wins", f"{moved.sum()} of {unrelated * len(PARAPHRASES)}")
    report("paraphrases above all unrelated sentences", (moved == unrelated).sum(), at_least=len(PARAPHRASES))


def svm_hits(kernel, penalty, classes, train, test):
    svm = SVC(C=penalty, kernel="precomputed").fit(kernel[np.ix_(train, train)], classes[train])
    return (svm.predict(kernel[np.ix_(test, train)]) == classes[test]).sum()


def classification(molecules):
    heading(f"wl_kernel and an SVM on MUTAG: {SHUFFLES} x 10 folds, iterations and C tuned inside each")
    classes = np.array([molecule["label"] for molecule in molecules])
    kernels = [
        nk.Stack({"x": nk.metric("wl_kernel", iterations=n)}).fit({"x": molecules}).matrix() for n in range(1, 6)
    ]
    accuracies = []
    for seed in range(SHUFFLES):
        hits = 0
        for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(classes, classes):
            inner = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(train, classes[train]))
            settings = list(product(kernels, PENALTIES))
            tuning = [sum(svm_hits(*setting, classes, train[a], train[b]) for a, b in inner) for setting in settings]
            hits += svm_hits(*settings[np.argmax(tuning)], classes, train, test)
        accuracies.append(100 * hits / len(classes))
    note("each shuffle, %", " ".join(f"{accuracy:.1f}" for accuracy in accuracies))
    report("accuracy, %", np.mean(accuracies), at_least=82)


def main() -> None:
    record_matching()
    if path := public_data("graphs/MUTAG.jsonl"):
        classification([json.loads(line) for line in path.read_text().splitlines()])
    with tempfile.TemporaryDirectory() as folder:
        write_token_table(vectors := Path(folder) / "vectors.txt")
        paraphrases(vectors)


if __name__ == "__main__":
    main()
