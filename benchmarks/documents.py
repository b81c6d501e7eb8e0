"""TF-IDF as a record matcher on DBLP-ACM, and word mover's distance on paraphrases with real word vectors."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

import nearkin as nk
from benchmarks.harness import duration, heading, note, public_data, report, timed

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

    ours, theirs = timed(with_nearkin, 2), timed(with_scikit_learn, 2)
    note("nearkin, with its fit", duration(ours.seconds))
    note("scikit-learn, with its own weighting", duration(theirs.seconds))
    note("scikit-learn: matches found, %", f"{100 * len(true & theirs.answer) / len(true):.2f}")
    report(f"of {len(true):,} matches found, %", 100 * len(true & ours.answer) / len(true), at_least=99.8)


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


def pruning(vectors: Path) -> None:
    heading("Word mover's top 5 among DBLP's titles, for 10 of ACM's")
    if not (folder := public_data("matching/dblp_acm")):
        return
    index = nk.Stack({"title": nk.metric("word_mover", vectors=vectors)}).fit(pl.read_csv(folder / "dblp.csv"))
    queries = pl.read_csv(folder / "acm.csv").head(10)
    scan = timed(lambda: index.top_k_many(queries, k=5, method="scan"), 1)
    bounded = timed(lambda: index.top_k_many(queries, k=5), 1)
    assert np.array_equal(scan.answer.ids, bounded.answer.ids)
    note("every pair solved by POT", duration(scan.seconds))
    note("with bounds", duration(bounded.seconds))


def main() -> None:
    record_matching()
    with tempfile.TemporaryDirectory() as folder:
        vectors = Path(folder) / "vectors.txt"
        write_token_table(vectors)
        paraphrases(vectors)
        pruning(vectors)


if __name__ == "__main__":
    main()
