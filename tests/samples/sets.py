BASKETS = [
    ["milk", "bread", "jam"],
    ["Milk ", "bread"],
    ["tea"],
    [],
    ["tea", "tea", "milk", "sugar"],
    ["rice", "beans", "salt", "oil", "onion"],
    ["jam", "bread", "milk"],
    ["rice", "beans", "beans", "oil"],
    ["salt"],
    ["bread", "butter", "jam", "tea", "milk", "sugar"],
    [],
    ["crème", "sugar"],
]
RATINGS = [
    {"alien": 4.5, "brazil": 3.0},
    {"alien": 4.0, "brazil": 3.5, "casablanca": 1.0},
    {"casablanca": 5.0},
    {"dune": 0.5, "fargo": 2.0},
    {"alien": 4.5, "brazil": 3.0},
    {"fargo": 2.0, "dune": 0.0},
    {"gravity": 0.1, "heat": 0.2, "alien": 0.3},
    {"heat": 100.0},
    {"brazil": 1.0, "casablanca": 1.0, "dune": 1.0, "fargo": 1.0},
    {"alien": 9.0, "brazil": 6.0},
    {"gravity": 3.0, "heat": 3.0},
    {"dune": 4.0, "alien": 2.0},
]

SAMPLES = {
    "jaccard": ({}, BASKETS),
    "bag_jaccard": ({}, RATINGS),
    "minhash": ({"permutations": 64}, BASKETS),
}
