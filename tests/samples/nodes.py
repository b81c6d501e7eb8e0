EDGES = [
    ["a", "b", 1],
    ["b", "c", 2],
    ["a", "c", 2.5],
    ["c", "d"],
    ["d", "e", 0.5],
    ["d", "f"],
    ["f", "f"],
    ["x", "y"],
    ["y", "z", 3],
    ["alone"],
]
NODES = ["a", "b", "c", "d", "e", "f", "x", "y", "z", "alone", "a", "D "]

SAMPLES = dict.fromkeys(["shortest_path", "common_neighbors", "pagerank", "simrank"], ({"edges": EDGES}, NODES))
