"""Documents: titles, descriptions and longer text."""

import nearkin as nk
from nearkin_plugins.documents.tfidf import Tfidf
from nearkin_plugins.documents.word_mover import WordMover

__all__ = ["Tfidf", "WordMover"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Tfidf, WordMover]
