"""Wrote 0_1.db.xz and 0_1.json.xz, when run with release 0.1.0 from the root of that release's checkout.

Every later release must open the database and give those scores, so never write them again.
"""

import json
import lzma
import sys
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np

import nearkin as nk

FOOD = [["Dairy", "Cheese", "Feta"], ["Dairy", "Cheese", "Brie"], ["Dairy", "Milk", "Whole"], ["Home", "Bath", "Soap"]]
SHOP = {
    "id": ["a", "b", "c", "d", "e", "f"],
    "item": ["Feta", "Brie", None, "Soap", "Whole", "Feta"],
    "town": ["x", "y", "z", None, "x", None],
    "price": [1.5, None, 4, 9, 2, None],
    "name": ["Anna", "Anne", None, "Bob", "Rob", None],
    "tags": [["red", "new"], ["red"], None, ["old"], [], ["new"]],
    "sold": [True, False, False, None, True, None],
    "remark": ["p", "q", "r", "s", "t", "u"],
}


def scores_of(index):
    """Each field's similarities and the scores, between the rows and for the first row as a record."""
    first, second = np.indices((len(index), len(index))).reshape(2, -1)
    record = {name: cells[0] for name, cells in index.corpus.table.columns.items()}
    return {
        "fields": index.compare(first, second).similarities.round(10).tolist(),
        "matrix": index.matrix().round(10).tolist(),
        "record": [round(index.similarity(record, id), 10) for id in index.ids.tolist()],
    }


def shop_stack(combine):
    who = nk.Stack({"name": "levenshtein", "sold": "flag"}, {"name": 2}, combine="min")
    what = nk.Stack({"item": {"metric": "hierarchy", "tree": "food"}, "tags": "minhash", "who": who}, {"item": 3})
    town = {"metric": "shortest_path", "graph": "roads"}
    return nk.Stack({"what": what, "town": town, "price": "numeric"}, {"price": 0.5}, combine=combine)


def write(db):
    from tests.samples import SAMPLES

    scores = {"stacks": {}, "indexes": {}}
    db.save_hierarchy("food", FOOD, ["department", "category", "item"])
    db.save_graph("roads", [["x", "y", 1], ["y", "z", 2]])

    def save(name, stack, table, id=None, change=lambda index: index):
        db.save_stack(name, stack, note="by 0.1.0")
        index = change(stack.fit(table, id=id, db=db))
        db.save_index(name, index)
        scores["indexes"][name] = scores_of(index)
        scores["stacks"][name] = scores_of(stack.fit(index.corpus.table, id=id, db=db))

    for combine in ("mean", "min", "max", "noisy_or"):
        save(combine, shop_stack(combine), SHOP, "id")
    save("changed", shop_stack("mean"), SHOP, "id", lambda index: index.add({"id": "g", "price": 30}).remove("d"))
    samples = {name: sample for name, sample in SAMPLES.items() if name != "hierarchy"}  # Its tree is uneven.
    table = {name: [*cells[:8], None] for name, (_, cells) in samples.items()}
    for number, cells in enumerate(table.values()):
        cells[1 + number % 7] = None
    save("all", nk.Stack({name: nk.metric(name, **options) for name, (options, _) in samples.items()}), table)
    series = {"x": [[1, 2, 3], [1, 2], None, [5, 1, 1, 2], [0, 2], [3, 3, 3]]}
    save("shaped", nk.Stack({"x": {"metric": "isomap", "k": 2, "base": "dtw"}}), series)

    # The release scored these wrongly.
    blanks = {"name": ["abc", "xyz"], "email": ["", ""]}
    db.save_index("blanks", nk.Stack({"name": "levenshtein", "email": "levenshtein"}).fit(blanks))
    db.save_index("long", nk.Stack({"n": "numeric"}).fit({"n": [2**62, 2**62 + 10, 2**62 + 40]}))
    uneven = {"metric": "hierarchy", "paths": [["a", "b", "c"], ["z"]]}
    db.save_index("uneven", nk.Stack({"x": uneven}).fit({"x": ["a", "c", "z"]}))

    db.save_index("deleted", db.load_index("long"))
    db.delete_index("deleted@1")
    db.save_hierarchy("food", [["Other", "Other", path[-1]] for path in FOOD])
    db.save_graph("roads", nx.DiGraph([("x", "y"), ("y", "z")]))
    return scores


if __name__ == "__main__":
    sys.path.insert(0, "")
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder:
        scores = write(nk.connect(Path(folder, "team.db")))
        (here / "0_1.db.xz").write_bytes(lzma.compress(Path(folder, "team.db").read_bytes()))
    (here / "0_1.json.xz").write_bytes(lzma.compress(json.dumps(scores).encode()))
