"""The socket, and what its address means for who may ask."""

import os
import secrets
import socket
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI

from nearkin.errors import NearkinError, brief
from nearkin.serve.guard import is_loopback


class Listener:
    """An open port. If others can reach it, directly or under one of `hosts`, it has a `token`: as given, or new."""

    def __init__(self, host: str = "127.0.0.1", port: int = 0, token: str | None = None, hosts: Iterable[str] = ()):
        try:
            self.socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "it is no address of this machine"
            raise NearkinError(f"Cannot listen on {brief(host)}, port {port}: {why}. See --host and --port.") from None
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply may wait 40 ms.
        address, self.port = self.socket.getsockname()[:2]
        self.private = is_loopback(address)
        self.hosts = [*hosts] if self.private else [*hosts, host, socket.gethostname()]
        self.token = token or (secrets.token_urlsafe(24) if self.hosts else None)
        self._made_token = self.token != token and self.token is not None
        self._name = socket.gethostname() if ip_address(address).is_unspecified else address

    @property
    def url(self) -> str:
        """Where the page is. It holds the token if nobody else knows that."""
        name = f"[{self._name}]" if ":" in self._name else self._name
        return f"http://{name}:{self.port}/" + (f"#{urlencode({'token': self.token})}" if self._made_token else "")

    def run(self, app: FastAPI) -> None:
        """Answer until Ctrl-C."""
        config = uvicorn.Config(
            app, log_level="warning", proxy_headers=False, server_header=False, ws="none", timeout_graceful_shutdown=1
        )
        uvicorn.Server(config).run([self.socket])
