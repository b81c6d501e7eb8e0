"""The stacks of the database. Saving one is the only thing that a request can change."""

from typing import Annotated, cast

from fastapi import APIRouter, HTTPException, Query

import nearkin as nk
from nearkin.serve.limits import within
from nearkin.serve.messages import Change, Name, NewVersion, Version
from nearkin.serve.served import Serving

router = APIRouter(tags=["versions"])

_Number = Annotated[int, Query(ge=1, lt=2**31)]


@router.get("/stacks")
@within()
def stacks(served: Serving, name: Name | None = None) -> list[Version]:
    """The latest version of each stack, or every version of one."""
    db = served.database()
    return [Version(**saved._asdict()) for saved in (db.list_saved() if name is None else db.history(name))]


@router.get("/stacks/diff")
@within()
def diff(served: Serving, name: Name, old: _Number, new: _Number) -> list[Change]:
    """The settings in which two versions differ."""
    return [Change(**change._asdict()) for change in served.database().diff_stacks(name, old, new)]


@router.post("/stacks", status_code=201)
@within()
def save(wanted: NewVersion, served: Serving) -> Version:
    """Save the tuned stack as a new version. No earlier one changes."""
    if not served.allow_save:
        raise HTTPException(403, "This server may not write to a database. Start it with --db URL and --allow-save.")
    db = served.database()
    number = db.save_stack(wanted.name, cast(nk.Stack, served.tuned(wanted).stack), wanted.note)
    return next(Version(**saved._asdict()) for saved in db.history(wanted.name) if saved.version == number)
