"""A page to judge and tune an index, and the same answers over HTTP. It needs the `serve` extra.

A request passes the `guard`, is checked against `messages`, and reaches one of the `routes`, which asks the library
on a thread of its own (`limits`). The server keeps nothing of a visitor: the view is in the page's address, and marks
are in the browser.
"""

from nearkin.errors import require

require("fastapi", "serve")
require("uvicorn", "serve")

from nearkin.serve.app import create_app  # noqa: E402
from nearkin.serve.listening import Listener  # noqa: E402

__all__ = ["Listener", "create_app"]
