import numpy as np

from nearkin.kit import SLACK, Floats, Ints
from nearkin_plugins.strings.sequence import SequenceMetric, share

LONGEST_PREFIX = 4
PREFIX_WEIGHT = 0.1
BOOST_FROM = 0.7


class Jaro(SequenceMetric, keep_shortcuts=True):
    """How many symbols of two short texts, or lists of tokens, match nearby and in order.

    With `m` matches within half the longer length, of which `t` pairs are out of order, the measure and the
    similarity are the mean of `m / len(a)`, `m / len(b)` and `(m - t) / m`. `fold` ignores letter case and
    surrounding spaces. A pair takes time in proportion to the product of its lengths, over 64. Jaro (1989).

    >>> round(Jaro().similarity("MARTHA", "MARHTA"), 3)
    0.944
    """

    name = "jaro"
    scorer = "Jaro"
    figure = "similarity"
    pairs_in_order = False

    def ceilings(self, length: int, lengths: Ints, shared: Ints) -> Floats:
        in_order = (share(shared, length) + share(shared, lengths) + 1) / 3
        return np.where((shared > 0) | (length + lengths == 0), in_order, 0.0)


class JaroWinkler(Jaro, keep_shortcuts=True):
    """`jaro`, with a bonus for a common start, which suits people's names.

    A Jaro similarity above 0.7 gains a tenth of what it lacks for each of up to four leading symbols that
    are equal. `fold` ignores letter case and surrounding spaces. Winkler (1990).

    >>> round(JaroWinkler().similarity("MARTHA", "MARHTA"), 3)
    0.961
    """

    name = "jaro_winkler"
    scorer = "JaroWinkler"

    def ceilings(self, length: int, lengths: Ints, shared: Ints) -> Floats:
        jaro = super().ceilings(length, lengths, shared)
        bonus = PREFIX_WEIGHT * np.minimum(shared, LONGEST_PREFIX) * (1 - jaro)
        return np.where(jaro > BOOST_FROM - SLACK, jaro + bonus, jaro)
