"""An ordinary index, searched on a cluster: every worker has all of it, and the queries are split."""

from collections.abc import Mapping
from typing import Any

from nearkin.distributed.job import ClusterJob, Placement, same
from nearkin.distributed.partitions import Part
from nearkin.distributed.software import checked_client
from nearkin.search.query import Query
from nearkin.search.scope import allowed_rows
from nearkin.segments.segments import Segments
from nearkin.stack.spec import StackSpec


def replicated_job(
    stack: StackSpec, segments: Segments, query: Query, queries: Any, options: Mapping[str, Any]
) -> ClusterJob:
    """`segments` are whole."""
    client, corpus = options["client"], segments.base
    needs, allowed = checked_client(client, stack), allowed_rows(query.where, segments)

    from nearkin.distributed.replicas import Replica  # Imports Dask, which is now known to be there.

    replica = Replica.of(corpus, client)
    placed = Placement(client, needs, [Part(replica, 0, len(corpus))], corpus, replica, corpus.table)
    mask = None if allowed is None else client.submit(same, allowed, pure=False)
    return ClusterJob(placed, query, queries, [mask], options)
