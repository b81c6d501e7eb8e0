"""Strings and discrete sequences."""

import nearkin as nk
from nearkin_plugins.strings.edits import Damerau, Hamming, Indel, Lcs
from nearkin_plugins.strings.jaro import Jaro, JaroWinkler
from nearkin_plugins.strings.levenshtein import Levenshtein

__all__ = ["Damerau", "Hamming", "Indel", "Jaro", "JaroWinkler", "Lcs", "Levenshtein"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Levenshtein, Indel, Damerau, Lcs, Hamming, Jaro, JaroWinkler]
