"""Stacks, hierarchies, signatures, indexes, recipes and results in SQL."""

from os import PathLike
from typing import Any

import nearkin as nk
from nearkin.database import Database


@nk.hookimpl(trylast=True)
def nearkin_store(target: Any) -> Database | None:
    # Every run loads this module, and most never connect.
    from sqlalchemy import URL, Connection, Engine

    from nearkin_storage.database import SqlDatabase

    return SqlDatabase(target) if isinstance(target, str | PathLike | URL | Engine | Connection) else None
