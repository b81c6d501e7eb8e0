"""Finds the rows that are one thing, in one table or across two, with no rules and no labels.

To follow it, read `judging`. The steps, in turn:

    job, columns, guess   the tables, which of their columns to compare, and by which metrics
    candidates            the pairs that are worth comparing
    comparing             their similarities, field by field
    sample, levels        some of them, and what they say of each field
    mixture, verdict      a first verdict on those, by EM
    curves                each field's evidence, fitted to that verdict and to the user's `answers`
    settling              by `grouping` or `rivals`, from each pair's own probability to groups or links

The curves are then fitted once more, to what was settled.
"""

from collections.abc import Mapping
from typing import Any, Unpack

from nearkin.tasks.matching.job import Job, MatchOptions
from nearkin.tasks.matching.judging import judge
from nearkin.tasks.matching.results import FoundDuplicates, Links
from nearkin.tasks.matching.weighing import Weighing, weigh

__all__ = ["FoundDuplicates", "Links", "MatchOptions", "Weighing", "find_duplicates", "link", "weigh"]


def find_duplicates(table: Any, threshold: float | None, options: MatchOptions) -> FoundDuplicates:
    return FoundDuplicates.of(judge(Job.within(table, threshold, options)))


def link(
    left: Any,
    right: Any,
    *,
    columns: Mapping[str, str] | None = None,
    one_to_one: bool = False,
    threshold: float | None = None,
    **options: Unpack[MatchOptions],
) -> Links:
    """The pairs of a left row and a right row that are one thing, learned with no rules and no labels.

    `columns` maps left names to right names, where they differ. With `one_to_one`, no row is in two pairs.
    `threshold` is the least probability of a pair, and 0.5 by default. `MatchOptions` lists the other options.

    >>> import nearkin as nk
    >>> ours = {"name": ["Ada Lovelace", "Alan Turing", "Grace Hopper"], "born": [1815, 1912, 1906]}
    >>> theirs = {"who": ["Hopper, Grace", "Edsger Dijkstra", "Ada Lovelase"], "born": [1906, 1930, 1815]}
    >>> [(pair.query, pair.id) for pair in nk.link(ours, theirs, columns={"name": "who"}).pairs]
    [(0, 2), (2, 0)]
    """
    return Links(judge(Job.between(left, right, columns, one_to_one, threshold, options)))
