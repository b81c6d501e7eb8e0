"""Made-up people and products, with copies that have the usual faults, and the truth about them."""

from typing import Any

import numpy as np

_SYLLABLES = [c + v + e for c in [*"bcdfghjklmnprstvw", "br", "ch", "st"] for v in "aeiou" for e in ["", *"lnrs"]]
_STREETS = [("Street", "St"), ("Road", "Rd"), ("Avenue", "Ave"), ("Lane", "Ln"), ("Drive", "Dr")]


def _words(rng: np.random.Generator, kinds: int, count: int, syllables: int = 2, skew: float = 0.8) -> np.ndarray:
    """`count` draws from `kinds` words, of which a few are common and most are rare."""
    parts = np.array(_SYLLABLES, object)[rng.integers(len(_SYLLABLES), size=(syllables, kinds))]
    shares = 1 / np.arange(3, kinds + 3) ** skew
    return np.array([word.title() for word in parts.sum(axis=0)], object)[
        rng.choice(kinds, count, p=shares / shares.sum())
    ]


def _digits(rng: np.random.Generator, low: int, high: int, count: int) -> np.ndarray:
    return rng.integers(low, high, count).astype(str).astype(object)


def _mistyped(rng: np.random.Generator, text: str) -> str:
    at, kind = rng.integers(len(text) - 1), rng.integers(3)
    if text[at].isdigit():
        return text[:at] + str(rng.integers(10)) + text[at + 1 :]
    if not text[at].isalpha():
        return text
    return text[:at] + [chr(97 + rng.integers(26)), "", text[at + 1] + text[at]][kind] + text[at + 1 + (kind == 2) :]


def people(rows: int, copies: float = 0.3, housemates: float = 0.0, seed: int = 0) -> tuple[dict[str, Any], np.ndarray]:
    """A table in which the share `copies` of the rows repeat another, and the person of each row.

    A copy has typos, gaps and short forms, and one in ten has moved house. `housemates` is the share of people who
    have the surname, address and phone of another.
    """
    rng = np.random.default_rng(seed)
    count = rows - int(rows * copies)
    towns = _words(rng, 2000, count, 3)
    postcodes = dict(zip(sorted(set(towns)), rng.integers(1000, 9999, 2000), strict=False))
    table = {
        "given": _words(rng, 3000, count, skew=1),
        "family": _words(rng, 50_000, count, 3),
        "born": (np.datetime64("1940-01-01") + rng.integers(24_000, size=count)).astype(str).astype(object),
        "street": _digits(rng, 1, 400, count) + " " + _words(rng, 20_000, count) + " ",
        "town": towns,
        "postcode": np.array([str(postcodes[town]) for town in towns], object) + _digits(rng, 0, 10, count),
        "phone": _digits(rng, 200, 999, count) + "-555-" + _digits(rng, 1000, 9999, count),
    }
    table["street"] += np.array([long for long, _ in _STREETS], object)[rng.integers(len(_STREETS), size=count)]
    sharing = int(count * housemates)
    heads = rng.integers(sharing, count, sharing)
    for name in ["family", "street", "town", "postcode", "phone"]:
        table[name][:sharing] = table[name][heads]

    truth = np.append(np.arange(count), rng.integers(count, size=rows - count))
    table, copied = {name: cells[truth] for name, cells in table.items()}, np.arange(count, rows)
    moved = copied[rng.random(len(copied)) < 0.1]
    homes = rng.integers(count, size=len(moved))
    for name in ["street", "town", "postcode"]:
        table[name][moved] = table[name][homes]
    for row in copied[rng.random(len(copied)) < 0.4]:
        for long, short in _STREETS:
            table["street"][row] = table["street"][row].replace(long, short)
    for cells in table.values():
        for row in copied[rng.random(len(copied)) < 0.15]:
            cells[row] = _mistyped(rng, cells[row])
        cells[rng.random(rows) < 0.07] = None
    order = rng.permutation(rows)
    return {name: cells[order].tolist() for name, cells in table.items()}, truth[order]


def products(count: int, shared: float = 0.7, seed: int = 0) -> tuple[dict[str, Any], dict[str, Any], set[Any]]:
    """Two shops' catalogues of products that come in close families, and the pairs of rows that are one product."""
    rng = np.random.default_rng(seed)
    family = rng.integers(count // 3, size=count)
    brand, kind, line = (_words(rng, kinds, count // 3)[family] for kinds in (40, 60, 400))
    stem = np.array([word[:3].upper() for word in _words(rng, 500, count // 3)], object)[family]
    model, price = _digits(rng, 100, 9999, count), np.exp(rng.normal(4, 1, count // 3))[family]
    price, colour = price * rng.uniform(0.7, 1.4, count), _words(rng, 8, count)
    features = _words(rng, 600, count // 3 * 4).reshape(-1, 4)[family]

    def shop(rows: np.ndarray, dash: str) -> dict[str, Any]:
        titles = []
        for row in rows:
            words = [line[row], kind[row], colour[row], *features[row], f"{stem[row]}{dash}{model[row]}"]
            kept = rng.random(len(words)) < [0.8, 0.9, 0.7, 0.5, 0.5, 0.5, 0.5, 0.93]
            titles.append(" ".join([brand[row], *rng.permutation(np.array(words)[kept])]))
        prices = (price[rows] * rng.uniform(0.85, 1.15, len(rows))).round(2)
        return {"title": titles, "price": np.where(rng.random(len(rows)) < 0.3, np.nan, prices)}

    alone = int(count * (1 - shared) / 2)
    left, right = np.arange(count - alone), rng.permutation(np.arange(alone, count))
    return shop(left, "-"), shop(right, ""), {(int(row), at) for at, row in enumerate(right) if row < len(left)}
