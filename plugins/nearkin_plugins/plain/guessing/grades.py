"""The order of labels such as Poor, Fair and Good, or 0-9, 10-19 and 20+."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from nearkin.kit import to_number
from nearkin_plugins.common import vocabulary
from nearkin_plugins.common.cleaning import without
from nearkin_plugins.common.guessing import name_words

MOST_LEVELS = 60
_FEWEST_LEVELS = 3
_LONGEST_LABEL = 60
_FIGURE = re.compile(r"((?:(?<![\w%])-)?\d+(?:,\d{3})*(?:\.\d+)?)(k\b)?")
_WORD_OR_SIGN = re.compile(r"[^\W\d_]+|[^\s\d]")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_LETTER_GRADE = re.compile(r"([a-h])(\1{0,2})(\d?)([+-]?)")
_NUMBERED = re.compile(r"(\d+)\s*[-=:.)]?\s*(\D*)")


def in_order(name: str, labels: list[str]) -> list[str] | None:
    """Labels from lowest to highest, if they all have a place of their own on one scale."""
    if len(labels) < _FEWEST_LEVELS or max(map(len, labels)) > _LONGEST_LABEL:
        return None
    nothing = [label for label in labels if vocabulary.NOTHING.intersection(_words(label))]
    attempts = [[], *([label] for label in nothing)]
    for lowest in attempts:
        rest = [label for label in labels if label not in lowest]
        for places in _placings(name, rest):
            if places and None not in places and len(set(places)) == len(rest):
                return lowest + [label for _, label in sorted(zip(places, rest, strict=True))]
    return None


def _placings(name: str, labels: list[str]) -> Iterator[list[Any] | None]:
    folded = [label.casefold() for label in labels]
    yield _range_places(folded)
    yield _letter_places(name, folded)
    yield _repeated_places(labels)
    phrases = list(map(_words, labels))
    for trimmed in (phrases, _without_shared_words(phrases)):
        for ladder in (*vocabulary.LADDERS, *_ladders_of_one_quality(trimmed)):
            yield [_place(words, ladder) for words in trimmed]
    yield _numbered_places(labels)
    if phrases and vocabulary.GRADES.intersection(*phrases):  # "Level 2", but not "Room 2".
        yield [to_number(" ".join(words)) for words in _without_shared_words(phrases)]


def _words(label: str) -> list[str]:
    return without(["punctuation"], _HUMP.sub(" ", label)).casefold().split()


def _without_shared_words(phrases: list[list[str]]) -> list[list[str]]:
    """ "Low risk" and "high risk" are graded by what differs."""
    shared = set(phrases[0]).intersection(*phrases)
    return [[word for word in words if word not in shared] for words in phrases]


def _ladders_of_one_quality(phrases: list[list[str]]) -> Iterator[dict[str, int]]:
    """Any word makes a ladder with its opposite: satisfied, likely, important."""
    for quality in sorted({words[-1] for words in phrases if words}):
        opposites = {f"{prefix}{quality}": -2 if "all" in prefix else -1 for prefix in vocabulary.OPPOSITES}
        yield {**opposites, **dict.fromkeys(vocabulary.MIDDLES, 0), quality: 1}


def _place(words: list[str], ladder: Mapping[str, int]) -> tuple[int, int] | None:
    """A step of the ladder, and how far a word such as "very" moves it."""
    if words[:1] == ["neither"]:
        words = words[:1]
    for cut in range(len(words)):
        before, rest = " ".join(words[:cut]), " ".join(words[cut:])
        for degree, grade in ((before, rest), (rest, before)):
            if degree in vocabulary.DEGREES and grade in ladder:
                step = ladder[grade]
                return step, vocabulary.DEGREES[degree] * (-1 if step < 0 else 1)
    return None


def _letter_places(name: str, labels: list[str]) -> list[Any] | None:
    """School grades and credit ratings, from the worst. Bare letters need the column's name to say so."""
    found = [match for label in labels if (match := _LETTER_GRADE.fullmatch(label))]
    signed = any(match[4] for match in found) and len({match[1] for match in found}) > 2
    if len(found) < len(labels) or not (signed or vocabulary.GRADES.intersection(name_words(name))):
        return None
    return [(-ord(m[1]), len(m[2]), -int(m[3] or 0), "- +".index(m[4] or " ")) for m in found]


def _repeated_places(labels: list[str]) -> list[Any] | None:
    """Stars or dollar signs, by their number."""
    signs = set("".join(labels)) - {"☆", " ", "\N{VARIATION SELECTOR-16}"}
    return [label.count(min(signs)) for label in labels] if len(signs) == 1 and not min(signs).isalnum() else None


def _numbered_places(labels: list[str]) -> list[Any] | None:
    """A scale with words at some of its points: "1 - Never", "2", "3", "4 - Always"."""
    found = [match for label in labels if (match := _NUMBERED.fullmatch(label))]
    worded = [_words(match[2]) for match in found if match[2]]
    if len(found) < len(labels) or len(worded) < 2:
        return None
    graded = any(all(_place(words, ladder) for words in worded) for ladder in vocabulary.LADDERS)
    return [int(match[1]) for match in found] if graded or len(found) - len(worded) >= 2 else None


def _range_places(labels: list[str]) -> list[Any] | None:
    """The two ends of ranges that do not overlap, such as "<5", "5 to 9" and "10+"."""
    ranges = [ends for ends in map(_ends, labels) if ends]
    if len(ranges) < len(labels) or all(low == high for low, high in ranges):
        return None
    return ranges if all(before[1] <= after[0] for before, after in pairwise(sorted(ranges))) else None


def _ends(label: str) -> tuple[float, float] | None:
    found = list(_FIGURE.finditer(label))
    figures = [(to_number(match[1].replace(",", "")) or 0) * (1000 if match[2] else 1) for match in found]
    if len(found) == 2:
        between = _WORD_OR_SIGN.findall(label[found[0].end() : found[1].start()])
        joined = vocabulary.BETWEEN.intersection(between)
        return (figures[0], figures[1]) if joined and figures[0] < figures[1] else None
    if len(found) != 1:
        return None
    words = _WORD_OR_SIGN.findall(label)
    if vocabulary.BELOW.intersection(words):
        return -float("inf"), figures[0]
    return figures[0], float("inf") if vocabulary.ABOVE.intersection(words) else figures[0]
