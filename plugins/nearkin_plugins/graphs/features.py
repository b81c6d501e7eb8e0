"""What the metrics that count a graph's features share."""

from typing import cast

import numpy as np

from nearkin.kit import Array, Bundle, Ints, Ragged, checkpoint, concat_encoded
from nearkin_plugins.common.sparse import COSINE, SparseMetric, in_parts
from nearkin_plugins.graphs.cells import Flat, GraphMetric, flat, packed

_KEYS_TO_A_NODE, _KEYS_AT_ONCE = 64, 1 << 16


class FeatureMetric(GraphMetric, SparseMetric, keep_shortcuts=True):
    """The cosine of counts of features. Features are hashes, so there is no vocabulary to fit."""

    cached_queries = False
    effort = 0.8

    def list_features(self, graphs: Flat, first: int, keys: Array, offsets: Ints) -> int:
        """A key for each occurrence of a feature, as `feature_kernels` lists them."""
        raise NotImplementedError

    def encode(self, values: Array) -> Bundle:
        return in_parts(self._counts, values)

    def _counts(self, values: Array) -> Bundle:
        graphs, offsets, parts, done = flat(packed(values)), np.zeros(len(values) + 1, np.int64), [], 0
        keys = np.empty(min(_KEYS_TO_A_NODE * len(graphs.labels), _KEYS_AT_ONCE), np.int64)
        while True:
            if (stop := self.list_features(graphs, done, keys.view(np.uint64), offsets)) == done < len(values):
                keys = np.empty(2 * offsets[done + 1], np.int64)
                continue
            parts.append(COSINE.assemble(Ragged(keys[: offsets[stop]], offsets[done : stop + 1])))
            if stop == len(values):
                return parts[0] if len(parts) == 1 else cast(Bundle, concat_encoded(parts))
            done, offsets[stop] = stop, 0
            checkpoint()
