"""Strings, discrete sequences, and the fields of records."""

import nearkin as nk
from nearkin_plugins.strings.edits import Damerau, Hamming, Indel, Lcs
from nearkin_plugins.strings.jaro import Jaro, JaroWinkler
from nearkin_plugins.strings.levenshtein import Levenshtein
from nearkin_plugins.strings.records.codes import Code, Date, ModelNumber, Phone
from nearkin_plugins.strings.records.evidence import Evidence, LogOdds
from nearkin_plugins.strings.records.names import Address, Name
from nearkin_plugins.strings.records.ratio import Ratio

__all__ = [
    "Address", "Code", "Damerau", "Date", "Evidence", "Hamming", "Indel", "Jaro", "JaroWinkler", "Lcs", "Levenshtein",
    "ModelNumber", "Name", "Phone", "Ratio",
]  # fmt: skip


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    edits: list[type[nk.Metric]] = [Levenshtein, Indel, Damerau, Lcs, Hamming, Jaro, JaroWinkler]
    return [*edits, Name, Address, Phone, Date, Code, ModelNumber, Ratio, Evidence]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[str]]]:
    rows = [f"row {n} of {n % 89}" for n in range(2000)]
    codes, long = [str(n) for n in range(100, 200)], [row * 3 for row in rows]
    return [(Levenshtein(), rows), (Levenshtein(), long), (Name(), rows), (Code(), codes)]


@nk.hookimpl
def nearkin_combiners() -> list[type[nk.Combiner]]:
    return [LogOdds]
