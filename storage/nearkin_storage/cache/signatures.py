"""Costly encodings and statistics, computed once. The cache only saves time, so its faults are warnings."""

import copy
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, timedelta
from functools import partial
from itertools import groupby
from typing import Any, Self, TypeAlias

import numpy as np
import sqlalchemy as sa

from nearkin import Metric, NearkinError, NearkinWarning
from nearkin.contracts.fitting import encode_in_batches
from nearkin.database import Cached
from nearkin.kit import Array, Column, Encoded, Ints, Stats, brief, concat_encoded, objects, repositioned
from nearkin_storage.cache import segments
from nearkin_storage.cache.keys import KEY, column_key, recipe_of, value_keys
from nearkin_storage.sql.link import Linked
from nearkin_storage.sql.postgres import fetching_in_binary
from nearkin_storage.sql.schema import byte_length, cache, now

_BYTES = sa.func.sum(byte_length(cache.c.value_keys) + byte_length(cache.c.data))
_SAVED_AT = sa.func.max(cache.c.saved_at)
_SECONDS_BETWEEN_WRITES = 5

Batches: TypeAlias = Generator[Encoded, None, None]


class SignatureCache(Linked):
    _adds = True

    def privately(self) -> Self:
        reader = copy.copy(self)
        reader._adds = False
        return reader

    def cached_encoding(self, metric: Metric, values: Array) -> Encoded:
        def encode(positions: Ints) -> Batches:
            with repositioned(positions.__getitem__):
                yield from encode_in_batches(metric, values[positions])

        return self._cached(metric, "signatures", len(values), lambda: value_keys(values), encode)

    def cached_stats(self, metric: Metric, column: Column) -> Stats:
        def learn(_: Ints) -> Batches:
            yield objects([dict(metric.learn(column))])

        stats: Any = self._cached(metric, "statistics", 1, lambda: column_key(column), learn)[0]
        return dict(stats)

    def cache_info(self) -> list[Cached]:
        groups = (cache.c.metric, cache.c.content, cache.c.recipe)
        query = sa.select(*groups, sa.func.sum(byte_length(cache.c.value_keys)), _BYTES, _SAVED_AT).group_by(*groups)
        return [
            Cached(metric, content, recipe, key_bytes // KEY.itemsize, size, saved_at.replace(tzinfo=UTC))
            for metric, content, recipe, key_bytes, size, saved_at in self._cache_rows(query)
        ]

    def prune_cache(
        self, *, metric: str | None = None, older_than: timedelta | None = None, keep_bytes: int | None = None
    ) -> int:
        if older_than is not None and (not isinstance(older_than, timedelta) or older_than < timedelta(0)):
            raise NearkinError(f"`older_than` is a timedelta that is not negative, not {brief(older_than)}.")
        if keep_bytes is not None and (not isinstance(keep_bytes, int | float) or not keep_bytes >= 0):
            raise NearkinError(f"`keep_bytes` is a number that is not negative, not {brief(keep_bytes)}.")
        groups = (cache.c.recipe, cache.c.segment)
        query = sa.select(*groups, _BYTES.label("size"), _SAVED_AT.label("saved_at")).group_by(*groups)
        rows = self._cache_rows(query if metric is None else query.where(cache.c.metric == metric))
        doomed = sorted(
            (row.recipe, row.segment, row.size)
            for row, total in zip(rows, np.cumsum([row.size for row in rows]), strict=True)
            if total > (keep_bytes or 0) and (older_than is None or now() - row.saved_at > older_than)
        )
        if doomed:
            with self._link.writing("cache", upgrade=False) as connection:
                for recipe, group in groupby(doomed, lambda segment: segment[0]):
                    segments.delete(connection, recipe, [name for _, name, _ in group])
        return sum(size for _, _, size in doomed)

    def _cache_rows(self, query: Any) -> list[Any]:
        """The groups of a query, newest first."""
        with self._link.reading() as connection:
            present = self._link.revision(connection)
            return list(connection.execute(query.order_by(_SAVED_AT.desc()))) if present else []

    def _cached(
        self, metric: Metric, content: str, count: int, keys_of: Callable[[], Array], compute: Callable[[Ints], Batches]
    ) -> Encoded:
        """A batch of `count` entries. `compute` makes, in batches, those at the positions that the cache lacks."""
        found = None
        with _only_warning(metric):
            recipe = recipe_of(metric, content)
            keys, firsts, key_of_entry = np.unique(keys_of(), return_index=True, return_inverse=True)
            found, damaged = self._look_up(recipe, keys)
        if found is None:
            return concat_encoded(list(compute(np.arange(count))))

        missing = np.ones(len(keys), bool)
        for positions, _ in found:
            missing[positions] = False
        # Entries are computed in their own order, so that an error names the first row at fault.
        fresh = np.flatnonzero(missing)
        fresh = fresh[np.argsort(firsts[fresh])]
        keep, adds = partial(self._keep, metric, content, recipe, keys, damaged), self._adds
        kept, due = len(found), time.monotonic() + _SECONDS_BETWEEN_WRITES
        try:
            if len(fresh):
                with closing(compute(firsts[fresh])) as batches:
                    for batch in batches:
                        found.append((fresh[: len(batch)], batch))
                        fresh = fresh[len(batch) :]
                        if adds and time.monotonic() >= due:
                            adds = keep(found[kept:])
                            kept, due = len(found), time.monotonic() + _SECONDS_BETWEEN_WRITES
        finally:  # What is finished outlasts Ctrl-C, or a fault in a later value.
            if adds and (found[kept:] or damaged):
                keep(found[kept:])

        places = np.empty(len(keys), np.int64)
        places[np.concatenate([positions for positions, _ in found])] = np.arange(len(keys))
        return concat_encoded([batch for _, batch in found])[places[key_of_entry]]

    def _keep(
        self,
        metric: Metric,
        content: str,
        recipe: str,
        keys: Array,
        damaged: list[str],
        new: list[tuple[Ints, Encoded]],
    ) -> bool:
        """Write batches, each with its keys' positions, in place of `damaged` segments. False if that failed."""
        with _only_warning(metric):
            cut = []
            if new:
                order = np.argsort(positions := np.concatenate([positions for positions, _ in new]))
                cut = segments.cut(keys[positions[order]], concat_encoded([batch for _, batch in new])[order])
            with self._link.writing("cache", hurried=True, upgrade=False) as connection:
                segments.delete(connection, recipe, damaged)
                segments.write(connection, recipe, {"metric": metric.name, "content": content}, cut)
            damaged.clear()
            return True
        return False

    def _look_up(self, recipe: str, keys: Array) -> tuple[list[tuple[Ints, Encoded]], list[str]]:
        if self._link.absent:
            return [], []
        with self._link.reading(hurried=True) as connection:
            if not self._link.revision(connection):
                return [], []
            with fetching_in_binary(connection):
                return segments.look_up(connection, recipe, keys)


@contextmanager
def _only_warning(metric: Metric) -> Iterator[None]:
    try:
        yield
    except NearkinError as error:
        warnings.warn(f"The work of {metric.name!r} is not being cached: {error}", NearkinWarning, stacklevel=2)
