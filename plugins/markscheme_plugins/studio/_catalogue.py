"""The page's part of the catalogues, which `./nox -s messages` compiles to JSON."""

import json
from pathlib import Path
from typing import Any

from markscheme.messages import current_language, preferred_language

_COMPILED = Path(__file__).with_name("locale")


def catalogue(code: str | None = None) -> dict[str, Any]:
    """Return what `static/lib/i18n.js` takes: `language`, `messages` and `plurals`.

    `languages` has each language's own name by its code. Without a known `code`, the language is
    the current one, which in a handler is the request's.
    """
    known = preferred_language([code or ""]) or current_language()
    loaded: dict[str, Any] = json.loads((_COMPILED / f"{known}.json").read_bytes())
    return loaded
