"""Named things, in versions that are never overwritten."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC
from numbers import Integral
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.database import Kind, Need, Version
from nearkin.kit import brief, unknown
from nearkin_storage.sql.link import Linked
from nearkin_storage.sql.migrations import checksum_of
from nearkin_storage.sql.schema import now, versions

FORMAT = 2
MAX_NAME = 200
MAX_CONTENT_BYTES = 200_000_000

_PINNED = re.compile(r"(.*)@([0-9]{1,18})", re.DOTALL)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SUMMARY = sa.select(versions.c.name, versions.c.version, versions.c.saved_at, versions.c.note, versions.c.needs)
_UNSEALED: Any = (sa.literal_column("1").label("format"), sa.null().label("checksum"))
"""In place of the columns that schema 1 lacks."""


class Saved(NamedTuple):
    about: Version
    content: Any
    format: int
    title: str
    """How messages name it."""


class Catalog(Linked):
    def upgrade(self) -> None:
        with self._link.writing("schema"):
            pass

    def list_saved(self, kind: Kind = "stack") -> list[Version]:
        latest = {about.name: about for about in self._versions(kind)}
        return [latest[name] for name in sorted(latest)]

    def history(self, name: str, kind: Kind = "stack") -> list[Version]:
        if found := self._versions(kind, versions.c.name == checked_name(name)):
            return found
        raise unknown(kind, name, (about.name for about in self.list_saved(kind)))

    def _versions(self, kind: Kind, *conditions: sa.ColumnElement[bool]) -> list[Version]:
        if kind not in get_args(Kind):
            raise unknown("kind", kind, get_args(Kind))
        with self._link.reading() as connection:
            if not self._link.revision(connection):
                return []
            rows = connection.execute(_SUMMARY.where(_live(kind), *conditions).order_by(versions.c.version))
            with refusing_damage(f"The list of saved versions in {self._link.label}"):
                return [_about(row) for row in rows]

    def _save(self, kind: Kind, name: str, content: Any, note: str, needs: Iterable[Need] = ()) -> int:
        check_labels(name, note)
        with self._link.writing(f"{kind} {name}") as connection:
            return self._add(connection, kind, name, content, note, needs)

    def _add(
        self, connection: sa.Connection, kind: Kind, name: str, content: Any, note: str, needs: Iterable[Need]
    ) -> int:
        """Add a version, in a transaction that has locked other writers of this name out."""
        text = json.dumps(content)
        if len(text) > MAX_CONTENT_BYTES:
            raise NearkinError(f"A saved {kind} may take {MAX_CONTENT_BYTES:,} bytes, and this takes {len(text):,}.")
        last = sa.select(sa.func.max(versions.c.version)).where(versions.c.kind == kind, versions.c.name == name)
        version: int = (connection.scalar(last) or 0) + 1
        row = {"kind": kind, "name": name, "version": version, "saved_at": now(), "note": note, "content": text}
        row |= {"format": FORMAT, "checksum": checksum_of(kind, name, version, text)}
        connection.execute(versions.insert(), row | {"needs": json.dumps([need._asdict() for need in needs])})
        return version

    def _numbers(self, connection: sa.Connection, kind: Kind, name: str) -> list[int]:
        """The versions that a name has, in a database that has our tables."""
        query = sa.select(versions.c.version).where(_live(kind), versions.c.name == name)
        return list(connection.scalars(query.order_by(versions.c.version)))

    def _load(self, kind: Kind, name: str, version: int | None) -> Saved:
        with self._link.reading() as connection:
            return self._find(connection, kind, name, version)

    def _find(self, connection: sa.Connection, kind: Kind, name: str, version: int | None) -> Saved:
        name, version = split_reference(name, version)
        if not (revision := self._link.revision(connection)):
            raise unknown(kind, name, [])
        named = _live(kind) & (versions.c.name == name)
        if not (numbers := self._numbers(connection, kind, name)):
            names = sa.select(versions.c.name).where(_live(kind)).distinct()
            raise unknown(kind, name, sorted(connection.scalars(names)))
        if version is not None and version not in numbers:
            raise NearkinError(f"The {kind} {brief(name)} has no version {version}. The latest is {numbers[-1]}.")
        version = version or numbers[-1]
        title = f"The {kind} {brief(f'{name}@{version}')} in {self._link.label}"
        seal = _UNSEALED if revision == "1" else (versions.c.format, versions.c.checksum)
        query = _SUMMARY.add_columns(versions.c.content, *seal).where(named, versions.c.version == version)
        with refusing_damage(title):
            row = connection.execute(query).one()
            unchecked = row.format == 1 and row.checksum is None
            if not unchecked and row.checksum != checksum_of(kind, name, version, row.content):
                raise ValueError("it fails its checksum")
            if row.format not in (1, FORMAT):
                raise ValueError(f"it has the format {brief(row.format)}")
            return Saved(_about(row), json.loads(row.content), row.format, title)


@contextmanager
def refusing_damage(title: str) -> Iterator[None]:
    """Name what is being read in any error, and report content of the wrong shape as damage."""
    try:
        yield
    except NearkinError as error:
        raise NearkinError(f"{title}: {error}") from error.__cause__
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise NearkinError(f"{title} is damaged ({error}). Load another version, or save it again.") from error


def check_labels(name: str, note: str) -> None:
    """Refuse a name or a note that a new version cannot have."""
    if _PINNED.fullmatch(checked_name(name)):
        raise NearkinError(f"The name {brief(name)} ends like NAME@VERSION. Versions are numbered as they are saved.")
    if not isinstance(note, str) or _UNSTORABLE.search(note):
        raise NearkinError(f"A note is valid text with no NUL character, not {brief(note)}.")


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise NearkinError(f"A name is printable text that is not blank, not {brief(name)}.")
    if len(_PINNED.sub(r"\1", name)) > MAX_NAME:
        raise NearkinError(f"The name {brief(name)} is longer than {MAX_NAME} characters. Shorten it.")
    return name


def split_reference(name: str, version: int | None = None) -> tuple[str, int | None]:
    """The name and the version, which may have come as NAME@VERSION."""
    if version is not None and (isinstance(version, bool) or not isinstance(version, Integral)):
        raise NearkinError(f"A version is a whole number, not {brief(version)}.")
    if not (pinned := _PINNED.fullmatch(checked_name(name))):
        return name, None if version is None else int(version)
    if version not in (None, int(pinned[2])):
        raise NearkinError(f"{brief(name)} and version={version} disagree. Give one of them.")
    return pinned[1], int(pinned[2])


def _live(kind: Kind) -> sa.ColumnElement[bool]:
    return (versions.c.kind == kind) & versions.c.content.is_not(None)


def _about(row: Any) -> Version:
    needs = tuple(Need(**need) for need in json.loads(row.needs))
    return Version(row.name, row.version, row.saved_at.replace(tzinfo=UTC), row.note, needs)
