"""Who may ask. Other sites reach a local server through a visitor's browser, so loopback alone is not enough."""

import json
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.responses import Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearkin.errors import NearkinError, brief
from nearkin.serve.limits import BODY_BYTES

_HOST = re.compile(r"(?:\[([\da-f:.]+)]|([\w.-]+))(?::\d+)?")
_TOO_LARGE = f"The body is over the limit of {BODY_BYTES:,} bytes."
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


@dataclass
class Guard:
    """Refuses foreign and oversized requests, and tells browsers to run nothing but the page's own files."""

    app: ASGIApp
    hosts: frozenset[str]
    has_token: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        return await (self._refusal(scope) or self.app)(scope, counted, with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        address, port = scope.get("server") or ("", None)
        if not self.has_token and port is not None and not is_loopback(address):
            return refusal(403, "This server has no token, so it answers on loopback alone.")
        if not self._is_own(host):
            return refusal(403, f"The Host {brief(host)} is not this server's. If it is, start it with --allow-host.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, f"The Origin {brief(origin)} is another site, and may not use this server.")
        # A picture or a script on another site asks with no Origin. A link from there may still open the page.
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document":
            return refusal(403, "Another site may not use this server.")
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > BODY_BYTES:
            return refusal(413, _TOO_LARGE)
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] == "POST" and kind != "application/json":
            return refusal(415, "Send JSON, with the header Content-Type: application/json.")
        return None

    def _is_own(self, host: str) -> bool:
        """Whoever owns a name can point it at this machine. Nobody can do that with an address."""
        name = parts[1] or parts[2] if (parts := _HOST.fullmatch(host)) else ""
        return is_loopback(name) or name in self.hosts or (self.has_token and _address(name) is not None)


def token_check(token: str) -> Callable[..., Awaitable[None]]:
    """A dependency for the routes that need this token."""
    if not re.fullmatch(r"[!-~]+", token):
        raise NearkinError("A token is ASCII letters, digits and signs, with no space.")

    async def check(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if given is None or not secrets.compare_digest(given.credentials.encode(), token.encode()):
            advice = "This server needs its token, in the header Authorization: Bearer TOKEN."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    return check


def refusal(status: int, cause: str) -> Response:
    # In ASCII, since a cause may quote text that no encoding can hold.
    return Response(json.dumps({"detail": cause}), status, media_type="application/json")


def is_loopback(name: str) -> bool:
    return name == "localhost" or ((address := _address(name)) is not None and address.is_loopback)


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
