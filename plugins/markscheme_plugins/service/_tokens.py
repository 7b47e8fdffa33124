"""The tokens that the service accepts, and whose each is."""

import hashlib
import hmac
import os
import re
import secrets
from collections.abc import Mapping

import markscheme as ms
from markscheme.messages import _

from ._settings import Settings

DEFAULT_NAME = "api"
_VARIABLE = "MARKSCHEME_TOKEN"
_SHORTEST_MASKED = 8  # anything shorter may be a word


class Tokens:
    """Holds digests, which are compared in the same time whatever a token's length."""

    def __init__(self, kernel: ms.Kernel, named: Mapping[str, str], made: str | None) -> None:
        self.made = made
        # Whoever starts the server. Among several named tokens, that can't be told.
        self.owner = next((n for n in named if n == DEFAULT_NAME or len(named) == 1), None)
        self._names: dict[bytes, str] = {}
        for name, token in named.items():
            if not re.fullmatch("[!-~]+", token):
                message = _("The token '{name}' must be ASCII text with no space, to fit a header.")
                raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(name=name))
            if (other := self._names.setdefault(digest(token), name)) != name:
                message = _("'{name}' and '{other}' have the same token. Give each its own.")
                text = message.format(name=name, other=other)
                raise ms.MarkschemeError(ms.INVALID_ARGUMENT, text)
            if len(token) < _SHORTEST_MASKED:
                message = _("The token '{name}' is short enough to guess, and is not masked.")
                kernel.notify(message.format(name=name))
        if add_values := getattr(kernel.offers("filters").get("secrets"), "add_values", None):
            add_values(*(token for token in named.values() if len(token) >= _SHORTEST_MASKED))

    @classmethod
    def of(
        cls, kernel: ms.Kernel, given: Mapping[str, str] | None, *, may_make: bool = False
    ) -> "Tokens":
        variables = _variables(kernel) if given is None else {}
        named = given or {name: _read(name, variable) for name, variable in variables.items()}
        if not named and not may_make:
            message = _("The service needs a token. Set MARKSCHEME_TOKEN.")
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)
        made = None if named else f"ms_{secrets.token_urlsafe(32)}"
        tokens = cls(kernel, {DEFAULT_NAME: made} if made else named, made)
        # An agent under test inherits the environment, and with a token it could read its suite.
        for variable in variables.values():
            os.environ.pop(variable, None)
        return tokens

    def name_of(self, token: str) -> str | None:
        offered = digest(token)
        found = [name for known, name in self._names.items() if hmac.compare_digest(known, offered)]
        return found[0] if found else None


def _variables(kernel: ms.Kernel) -> dict[str, str]:
    variables = dict(Settings.of(kernel).tokens_env)
    if os.environ.get(_VARIABLE, "").strip() and _VARIABLE not in variables.values():
        if DEFAULT_NAME in variables:
            message = _("'{name}' is the name of MARKSCHEME_TOKEN. Choose another in tokens_env.")
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(name=DEFAULT_NAME))
        variables[DEFAULT_NAME] = _VARIABLE
    return variables


def _read(name: str, variable: str) -> str:
    if not (token := os.environ.get(variable, "").strip()):
        message = _("Set {variable}, which holds the token of '{name}'.")
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(variable=variable, name=name))
    return token


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()
