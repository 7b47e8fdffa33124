"""What every request and reply passes, whatever its route: Host, Origin and safe headers."""

import ipaddress
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from litestar import Request
from litestar.datastructures import Headers, MutableScopeHeaders
from litestar.types import ASGIApp, Message, Receive, Scope, Send

import markscheme as ms
from markscheme.messages import _

from ._errors import error_reply

# A route that needs another value, as a page does, sets its own.
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


def check_source(app: ASGIApp, hosts: Iterable[str], bound: str) -> ASGIApp:
    """Refuse what another site makes a browser send. `hosts` are the names behind a proxy."""
    proxied = {host.lower() for host in hosts}
    known = {"localhost", bound.lower(), *proxied}

    def refusal(host: str, origin: str | None) -> str | None:
        # Rebinding needs a name that its owner can point here, so a bare address is safe.
        if (name := _name_in(f"//{host}")) not in known and not _is_address(name):
            return _(
                "The service doesn't answer to the host '{host}'. "
                "If that name is yours, add it to hosts under [service]."
            ).format(host=name or host)
        if (
            origin in (None, f"http://{host}", f"https://{host}")
            or _name_in(origin or "") in proxied
        ):
            return None
        return _("A page from '{origin}' may not call the service.").format(origin=origin)

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers.from_scope(scope)
        if not (reason := refusal(headers.get("host", "").lower(), headers.get("origin"))):
            await app(scope, receive, send)
        elif scope["type"] == "http":  # a WebSocket that is never accepted is refused
            request = Request[Any, Any, Any](scope, receive, send)
            reply = error_reply(request, ms.MarkschemeError("FORBIDDEN", reason))
            await reply.to_asgi_response(None, request)(scope, receive, send)

    return checked


async def add_safe_headers(message: Message, scope: Scope) -> None:
    if message["type"] == "http.response.start":
        headers = MutableScopeHeaders.from_message(message)
        for name, value in _HEADERS.items():
            headers.setdefault(name, value)


def _name_in(url: str) -> str:
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and "@" not in url and url.endswith(f"//{parts.netloc}")
    except ValueError:
        return ""
    return (parts.hostname or "") if plain else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
