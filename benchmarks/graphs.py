"""Whole graphs on MUTAG, EMD on baskets and histograms, and the nodes of a large graph."""

import csv
import json
from collections import Counter, defaultdict
from itertools import combinations, product

import networkx as nx
import numpy as np
import ot
from scipy.stats import wasserstein_distance
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

import nearkin as nk
from benchmarks.harness import duration, heading, note, public_data, report, timed

PENALTIES = (0.1, 1, 10, 100, 1000)
SHUFFLES = 3


def fit(name, cells, **options):
    return nk.Stack({"x": nk.metric(name, **options)}).fit({"x": cells})


def compare(peer, theirs, ours, difference):
    note(f"nearkin, {duration(ours.seconds)}; {peer}", duration(theirs.seconds))
    note("times faster", f"{theirs.seconds / ours.seconds:.3g}")
    report("largest difference in the answers", difference, at_most=1e-6)


def svm_hits(kernel, penalty, classes, train, test):
    svm = SVC(C=penalty, kernel="precomputed").fit(kernel[np.ix_(train, train)], classes[train])
    return (svm.predict(kernel[np.ix_(test, train)]) == classes[test]).sum()


def classification(molecules):
    heading(f"wl_kernel and an SVM on MUTAG: {SHUFFLES} x 10 folds, iterations and C tuned inside each")
    classes = np.array([molecule["label"] for molecule in molecules])
    kernels = [fit("wl_kernel", molecules, iterations=iterations).matrix() for iterations in range(1, 6)]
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


def largest_clique(a, b):
    """A common subgraph is a clique among the pairings of nodes that agree with each other."""
    first, second = (dict(zip(map(frozenset, g["edges"]), g["edge_labels"], strict=True)) for g in (a, b))
    pairings = [(u, s) for (u, x), (s, y) in product(*(enumerate(g["node_labels"]) for g in (a, b))) if x == y]
    agreeing = nx.Graph(
        ((u, s), (v, t))
        for (u, s), (v, t) in combinations(pairings, 2)
        if u != v and s != t and first.get(frozenset((u, v))) == second.get(frozenset((s, t)))
    )
    return nx.max_weight_clique(agreeing, weight=None)[1]


def exact_search(molecules, name):
    heading(f"{name} on MUTAG: the exact top 5 of each molecule in turn, under the default budget")
    index, seconds = fit(name, molecules), []
    index.similarity(0, 1)  # Compiles.
    for row in range(len(molecules)):
        try:
            seconds.append(timed(lambda row=row: index.top_k(row, k=5), repeats=1).seconds)
        except nk.NearkinError:
            note("past the budget", f"row {row}")
    report("molecules answered", len(seconds), at_least=len(molecules))
    note("median query", duration(np.median(seconds)))
    note("slowest query", duration(max(seconds)))


def common_subgraphs(molecules):
    heading("mcs on MUTAG: the smallest molecule's top 5, against cliques with every molecule")
    sizes = np.array([len(molecule["node_labels"]) for molecule in molecules])
    row, index = int(sizes.argmin()), fit("mcs", molecules)
    ours = timed(lambda: index.top_k(row, k=5))
    theirs = timed(lambda: [largest_clique(molecules[row], other) for other in molecules], repeats=1)
    expected = np.sort(np.delete(theirs.answer / sizes, row))[::-1][:5]
    compare("networkx max_weight_clique", theirs, ours, np.abs(ours.answer.scores - expected).max())


def baskets(folder):
    heading("emd over the product hierarchy: top 10 of 9,835 grocery baskets")
    with (folder / "items.csv").open() as items, (folder / "basket_items.csv").open() as lines:
        paths = {row["item_id"]: [row["level1"], row["level2"], row["item_id"]] for row in csv.DictReader(items)}
        contents = defaultdict(Counter)
        for row in csv.DictReader(lines):
            contents[row["basket_id"]][row["item_id"]] += 1
    cells = [dict(basket) for basket in contents.values()]
    fitting = timed(lambda: fit("emd", cells, ground={"metric": "hierarchy", "paths": [*paths.values()]}, scale=1))
    note("fit", duration(fitting.seconds))

    levels, places = np.array([*paths.values()]), {item: place for place, item in enumerate(paths)}
    costs = (levels[:, None] != levels[None]).mean(axis=2)
    held = [(np.array([places[item] for item in cell]), np.full(len(cell), 1 / len(cell))) for cell in cells]
    routes, supply = costs[held[0][0]], held[0][1]
    theirs = timed(lambda: np.sort([ot.emd2(supply, w, routes[:, at], check_marginals=False) for at, w in held[1:]]), 1)
    ours = timed(lambda: fitting.answer.top_k(0, k=10))
    compare("POT on each", theirs, ours, np.abs(1 / ours.answer.scores - 1 - theirs.answer[:10]).max())


def histograms():
    heading("emd on a line: top 10 of 10,000 histograms of 32 bins")
    counts, bins = np.random.default_rng(0).random((10_000, 32)), np.arange(32)
    index = fit("emd", counts, scale=1)
    ours = timed(lambda: index.top_k(0, k=10))
    theirs = timed(lambda: np.sort([wasserstein_distance(bins, bins, counts[0], other) for other in counts[1:]]), 1)
    compare("scipy on each", theirs, ours, np.abs(1 / ours.answer.scores - 1 - theirs.answer[:10]).max())


def nodes():
    heading("pagerank: top 10 of a graph of 50,000 nodes and 200,000 edges")
    graph = nx.barabasi_albert_graph(50_000, 4, seed=0)
    index, queries = fit("pagerank", list(graph), graph=graph), iter([101, 102, 100])  # A repeat would be remembered.
    ours = timed(lambda: index.top_k(next(queries), k=10))
    theirs = timed(lambda: nx.pagerank(graph, personalization={100: 1}, tol=1e-9 / len(graph), max_iter=500), 1)
    ranks = np.array([*theirs.answer.values()])
    compare(
        "networkx",
        theirs,
        ours,
        np.abs(ours.answer.scores - np.sort(np.delete(ranks, 100))[:-11:-1] / ranks.max()).max(),
    )

    heading("simrank: every pair in a graph of 1,000 nodes and 4,000 edges")
    graph = nx.barabasi_albert_graph(1_000, 4, seed=0)
    ours = timed(lambda: fit("simrank", list(graph), graph=graph).top_k(0, k=10), 1)
    theirs = timed(lambda: nx.simrank_similarity(graph, 0, importance_factor=0.8, tolerance=1e-8), 1)
    compare("networkx", theirs, ours, np.abs(ours.answer.scores - np.sort([*theirs.answer.values()])[-2:-12:-1]).max())


def main():
    if path := public_data("graphs/MUTAG.jsonl"):
        molecules = [json.loads(line) for line in path.read_text().splitlines()]
        classification(molecules)
        exact_search(molecules, "mcs")
        common_subgraphs(molecules)
        exact_search(molecules, "graph_edit")
    if folder := public_data("groceries"):
        baskets(folder)
    histograms()
    nodes()


if __name__ == "__main__":
    main()
