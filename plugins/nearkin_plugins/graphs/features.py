"""What the metrics that count a graph's features share."""

from typing import Any

import numpy as np

from nearkin.kit import Array, Bundle, Ints, each
from nearkin_plugins.common.sparse import COSINE, SparseMetric
from nearkin_plugins.graphs.cells import GraphMetric, packed


def scrambled(keys: Any) -> Ints:
    """64-bit keys with their bits mixed, as SplitMix64 does, so that sums of different ones almost never agree."""
    bits = np.asarray(keys, np.int64).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    mixed: Ints = (bits ^ (bits >> 31)).view(np.int64)
    return mixed


def joined(first: Any, second: Any) -> Ints:
    """A key for each ordered pair of keys."""
    return scrambled(scrambled(first) + second)


class FeatureMetric(GraphMetric, SparseMetric):
    """The cosine of counts of features. Features are hashes, so there is no vocabulary to fit."""

    costly_encoding = True
    cached_queries = False
    effort = 0.8


class OneByOne(FeatureMetric, keep_shortcuts=True):
    """Finds the features of each graph on its own."""

    def features(self, graph: Bundle) -> Ints:
        """A key for each occurrence of a feature."""
        raise NotImplementedError

    def encode(self, values: Array) -> Bundle:
        keys, counts = zip(
            *each(lambda g: np.unique(self.features(g), return_counts=True), packed(values)), strict=True
        )
        owners = np.repeat(np.arange(len(values)), [len(some) for some in keys])
        return COSINE.assemble(len(values), owners, np.concatenate(keys), np.concatenate(counts).astype(np.float64))
