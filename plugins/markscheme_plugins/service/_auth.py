"""Who is calling. Every way to prove that belongs in `caller`."""

from typing import Any

from litestar.connection import ASGIConnection

import markscheme as ms
from markscheme.messages import _

from ._tokens import Tokens

UNAUTHORIZED = "UNAUTHORIZED"

Connection = ASGIConnection[Any, Any, Any, Any]


def caller(connection: Connection) -> str:
    """Return the name of the token that came with a request, or refuse the request."""
    tokens: Tokens = connection.app.state.tokens
    scheme, _space, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        message = _("Send the service's token in the header Authorization, after the word Bearer.")
        raise ms.MarkschemeError(UNAUTHORIZED, message)
    if (name := tokens.name_of(token.strip())) is None:
        raise ms.MarkschemeError(UNAUTHORIZED, _("The service doesn't know this token."))
    return name


async def require_token(connection: Connection, handler: object) -> None:
    """A guard. It holds even for a spelling of a path that only the router takes for the API's."""
    caller(connection)
