"""A driver's errors, as a cause and a remedy."""

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin_storage.sql.targets import label_of


class DatabaseFault(NearkinError):
    """The database could not be used. Its transaction was rolled back."""


# By the start of SQLite's error name, or of PostgreSQL's SQLSTATE.
_LOCKED = ("SQLITE_BUSY", "SQLITE_LOCKED", "55P03")
_CAUSES = {
    ("SQLITE_NOTADB",): "is not a database. Check the path",
    ("SQLITE_CORRUPT", "XX001", "XX002"): "is damaged. Restore it from a backup",
    _LOCKED: "is locked by another connection. Try again when that has finished",
    ("SQLITE_READONLY", "25006"): "is read-only. Get leave to write to it, or save to another",
    ("SQLITE_PERM", "42501"): "does not permit this. Ask its owner for access",
    ("SQLITE_CANTOPEN",): "cannot be opened. Check that it is a file, in a folder that exists and that you may use",
    ("SQLITE_FULL", "53100"): "is on a full disk. Free some space, and try again",
    ("SQLITE_IOERR", "58030"): "could not be read or written. Check that its disk is not full or failing",
    ("22P05", "UnicodeEncodeError"): "has an encoding that lacks one of these characters. Use others, or use UTF8",
    ("22021",): "holds text that is not UTF-8. End the URL with its encoding, such as ?client_encoding=latin1",
}
_UNREACHABLE = "cannot be reached. Check that its server is running, and the address, user and password"


def is_locked_out(error: BaseException) -> bool:
    return _code_of(error).startswith(_LOCKED)


def explain(error: sa.exc.SQLAlchemyError | UnicodeEncodeError, url: sa.URL) -> DatabaseFault:
    original = getattr(error, "orig", None) or error
    code = _code_of(error)
    of_a_server = url.get_backend_name() != "sqlite" and isinstance(error, sa.exc.OperationalError)
    otherwise = _UNREACHABLE if of_a_server and (not code or code.startswith(("08", "57P"))) else "refused a request"
    code = code or type(original).__name__
    cause = next((cause for codes, cause in _CAUSES.items() if code.startswith(codes)), otherwise)

    detail = str(original).partition("\n")[0]
    secrets = [url.password, *(value for key in url.query if "pass" in key for value in url.normalized_query[key])]
    for secret in filter(None, secrets):
        detail = detail.replace(secret, "***")
    return DatabaseFault(f"{label_of(url)} {cause}. ({detail})")


def _code_of(error: BaseException) -> str:
    original = getattr(error, "orig", None)
    return getattr(original, "sqlite_errorname", None) or getattr(original, "sqlstate", None) or ""
