"""Names and addresses."""

from nearkin_plugins.strings.records.words import WordsMetric

_SPELLINGS = """
street:st str:st strasse:st saint:st road:rd avenue:ave av:ave boulevard:blvd blv:blvd bd:blvd drive:dr lane:ln place:pl
court:ct square:sq terrace:ter crescent:cres circuit:cct close:cl highway:hwy parkway:pkwy circle:cir apartment:apt
flat:apt unit:apt suite:ste floor:fl building:bldg mount:mt fort:ft north:n south:s east:e west:w northeast:ne
northwest:nw southeast:se southwest:sw first:1 second:2 third:3 fourth:4 fifth:5 sixth:6 seventh:7 eighth:8 ninth:9
"""
_SHORT_FORMS = dict(pair.split(":") for pair in _SPELLINGS.split())
STREET_WORDS = frozenset(short for short in _SHORT_FORMS.values() if len(short) > 1 and short.isalpha())
_LEGAL_FORMS = {"incorporated": "inc", "corporation": "corp", "limited": "ltd", "company": "co"}
_ORDINALS = ("st", "nd", "rd", "th")


class Name(WordsMetric, keep_shortcuts=True):
    """The names of people, firms, places and products: words in any order, with typos, initials and short forms.

    Letter case, accents and punctuation are ignored, and the cells in `missing` are gaps. Each word is paired with
    its most alike in the other name. An equal word scores 1, a short form such as "Chas" 0.75, an initial 0.6, and a
    misspelt one by its edits, with a bonus for a common start. A word with digits gets half of that, unless one holds
    the other. Each name is covered by the mean score of its words, in which a word that `n_i` of `n` fitted rows
    have weighs `log(1 + n / n_i)`. The similarity is 0.65 of the better cover and 0.35 of the worse, so a name that
    lacks a word still scores well. A lost space costs nothing, and nor does "&" for "and" or "Ltd" for "Limited".
    Only the first 64 words count. After Monge and Elkan (1996), and Cohen, Ravikumar and Fienberg (2003).

    >>> Name().similarity("Smith, José", "jose smith"), Name().similarity("J. Smith", "John Smith")
    (1.0, 0.8)
    """

    name = "name"

    def words(self, written: str) -> list[str]:
        return [_LEGAL_FORMS.get(word, word) for word in super().words(written.replace("&", " and "))]


class Address(WordsMetric, keep_shortcuts=True):
    """A street address: as `name`, once the usual English words of an address have one spelling each.

    >>> Address().similarity("730 North Fifth Avenue", "730 N. 5th Ave")
    1.0
    """

    name = "address"

    def words(self, written: str) -> list[str]:
        return [
            word[:-2] if word.endswith(_ORDINALS) and word[:-2].isdecimal() else _SHORT_FORMS.get(word, word)
            for word in super().words(written)
        ]
