"""An ordinary index, searched on a cluster: every worker has all of it, and the queries are split."""

from collections.abc import Mapping
from typing import Any

from nearkin.distributed.job import ClusterJob, Placement, same
from nearkin.distributed.partitions import Part
from nearkin.distributed.software import checked_client
from nearkin.search.question import Question
from nearkin.segments.corpus import Corpus
from nearkin.stack.spec import StackSpec


def replicated_job(
    stack: StackSpec, corpus: Corpus, asked: Question, queries: Any, options: Mapping[str, Any]
) -> ClusterJob:
    client = options["client"]
    needs, allowed = checked_client(client, stack), corpus.allowed(options.get("where"))

    from nearkin.distributed.replicas import Replica  # Imports Dask, which is now known to be there.

    replica = Replica.of(corpus, client)
    placed = Placement(client, needs, [Part(replica, 0, len(corpus))], corpus, replica, corpus.table)
    mask = None if allowed is None else client.submit(same, allowed, pure=False)
    return ClusterJob(placed, asked, queries, [mask], options)
