"""Text and lists of tokens, in the one form that RapidFuzz reads fastest: Python strings.

Text stands for itself. A list of tokens is packed into a string, three code points to a token, that
hold 60 bits of the token's hash. A token of one character keeps its code point, and so equals that character.
"""

from functools import lru_cache

import numpy as np

from nearkin.kit import Array, Bundle, Ragged, digest, objects

_BITS = 20
_SHIFTS = (0, _BITS, 2 * _BITS)
_FIRST_PLANE = 0x10000
"""The code points from here on number exactly 2^20, and none is a surrogate."""
_SEPARATOR, _STRANGER, _FIRST_RANK = 0, 1, 2


def encode_sequences(values: Array) -> Bundle:
    """Strings and tuples of strings as `text`, their `length` in symbols, and whether each is `packed`."""
    listed = values.tolist()
    texts, packed = values, np.zeros(len(listed), bool)
    try:
        "".join(listed)  # The quickest way to learn that they are all text.
    except TypeError:
        texts, packed = values.copy(), np.array([not isinstance(value, str) for value in listed])
        texts[packed] = objects(["".join(map(_packed_token, tokens)) for tokens in values[packed]])
    return Bundle(text=texts, length=np.fromiter(map(len, listed), np.int64, len(listed)), packed=packed)


def symbols(batch: Bundle) -> Ragged:
    """Each sequence as an array with a number for every character or token."""
    points = code_points("".join(batch.text.tolist()))
    if not batch.packed.any():
        return Ragged.of_lengths(points, batch.length)
    in_token = np.repeat(batch.packed, batch.length)
    point_in_token = np.repeat(in_token, np.where(in_token, len(_SHIFTS), 1))
    numbers = np.empty(len(in_token), np.int64)
    numbers[~in_token] = points[~point_in_token]
    numbers[in_token] = _unpacked(points[point_in_token])
    return Ragged.of_lengths(numbers, batch.length)


def symbols_of_one(a: Bundle) -> Array:
    points = code_points(a.text)
    return _unpacked(points) if a.packed else points


def as_strings(a: Bundle, others: Bundle) -> tuple[str, list[str]]:
    """Strings of one character per symbol, in which `a` matches `others` just where the originals do."""
    if not (a.packed or np.count_nonzero(others.packed)):
        return a.text, others.text.tolist()
    # No measure compares two symbols of one sequence, so all that `a` lacks can share a character.
    alphabet, ranks = np.unique(symbols_of_one(a), return_inverse=True)
    theirs = symbols(others)
    places = np.searchsorted(alphabet, theirs.data)
    renamed = np.where(np.append(alphabet, -1)[places] == theirs.data, places + _FIRST_RANK, _STRANGER)
    joined = _string(np.insert(renamed, theirs.offsets[1:], _SEPARATOR))
    return _string(ranks + _FIRST_RANK), joined.split(chr(_SEPARATOR))[:-1]


@lru_cache(maxsize=1 << 16)
def _packed_token(token: str) -> str:
    number = ord(token) if len(token) == 1 else int.from_bytes(digest(token))
    return "".join(chr(_FIRST_PLANE + (number >> shift) % (1 << _BITS)) for shift in _SHIFTS)


def _unpacked(points: Array) -> Array:
    digits = points.astype(np.int64).reshape(-1, len(_SHIFTS)) - _FIRST_PLANE
    numbers: Array = digits @ (1 << np.array(_SHIFTS))
    return numbers


def code_points(string: str) -> Array:
    return np.frombuffer(string.encode("utf-32-le", "surrogatepass"), "<i4")


def _string(points: Array) -> str:
    return points.astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")
