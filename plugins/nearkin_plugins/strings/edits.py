"""Measures that count edits or matches, each at a cost of one."""

from nearkin.kit import Floats, Ints
from nearkin_plugins.strings.sequence import SequenceMetric, share


class Indel(SequenceMetric, keep_shortcuts=True):
    """The fewest insertions and deletions that turn one text, or list of tokens, into another.

    The similarity is 1 minus that over the sum of the lengths. `fold` ignores letter case and surrounding
    spaces. A pair takes time in proportion to the product of its lengths, over 64.

    >>> Indel().measure("STALL", "TABLE")
    4.0
    """

    name = "indel"
    scorer = "Indel"

    def ceilings(self, length: int, lengths: Ints, shared: Ints) -> Floats:
        return share(2 * shared, length + lengths)


class Damerau(SequenceMetric, keep_shortcuts=True):
    """The fewest insertions, deletions, substitutions and swaps of neighbours, in text or lists of tokens.

    Swapped symbols may be edited again, unlike in optimal string alignment. The similarity is 1 minus the
    measure over the longer length. `fold` ignores letter case and surrounding spaces. A pair takes time in
    proportion to the product of its lengths. Damerau (1964); Lowrance and Wagner (1975).

    >>> Damerau().measure("CA", "ABC")
    2.0
    """

    name = "damerau"
    scorer = "DamerauLevenshtein"

    def cost_of_length(self, length: int) -> float:
        return 0.006 * length**2


class Lcs(SequenceMetric, keep_shortcuts=True):
    """The length of the longest subsequence that two texts, or lists of tokens, have in common.

    The similarity is that over the longer length. `fold` ignores letter case and surrounding spaces. A pair
    takes time in proportion to the product of its lengths, over 64.

    >>> Lcs().measure("abcde", "acfdeg")
    4.0
    """

    name = "lcs"
    scorer = "LCSseq"
    figure = "similarity"
    triangle = True


class Hamming(SequenceMetric, keep_shortcuts=True):
    """The number of positions at which two texts, or lists of tokens, differ. Any overhang differs.

    The similarity is 1 minus that over the longer length. `fold` ignores letter case and surrounding spaces.
    A pair takes time in proportion to its length. Hamming (1950).

    >>> Hamming().measure("10110", "1001")
    2.0
    """

    name = "hamming"
    scorer = "Hamming"
    triangle = True

    def cost_of_length(self, length: int) -> float:
        return 0.0005 * length
