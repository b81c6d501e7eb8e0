NAMES = [
    *["Martha", "Marhta", "martha ", "Marta", "Martin", "Dwayne", "Duane", "Zoë", "Zoe", "Martha"],
    *["Dixon", "Dickson", "Мария", "李小龙", "x"],
]
ROUTES = [
    *[["home", "search", "item", "cart"], ["home", "item", "cart"], ["home"], ["search", "home", "item"]],
    *[["item", "item", "item"], ["home", "search", "cart", "item"], ["cart", "pay"], ["home", "item", "cart"]],
    *[["help"], ["home", "search", "search", "item", "cart", "pay"], ["Home", "help"], ["pay", "cart"]],
]

SAMPLES = {
    "levenshtein": ({"substitute": 1.5}, NAMES),
    "indel": ({}, NAMES),
    "damerau": ({"fold": True}, NAMES),
    "lcs": ({}, ROUTES),
    "hamming": ({}, NAMES),
    "jaro": ({}, NAMES),
    "jaro_winkler": ({"fold": True}, NAMES),
}
