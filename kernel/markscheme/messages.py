"""Text for people. Plugins use these so that their messages read like the built-in ones."""

import difflib
import functools
import gettext
from collections.abc import Iterable
from pathlib import Path

__all__ = ["_", "excerpt", "nearest", "ngettext", "suggest"]

_MOST_LISTED = 20


@functools.cache
def _catalogue() -> gettext.NullTranslations:
    return gettext.translation("markscheme", Path(__file__).with_name("locale"), fallback=True)


def _(message: str) -> str:
    """Translate a message."""
    return _catalogue().gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    """Translate a message that holds a count."""
    return _catalogue().ngettext(singular, plural, count)


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the known name that `name` most looks like a misspelling of."""
    folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name[:200].casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a hint for an unknown name: the nearest one, then those that exist."""
    names = sorted(set(known))
    if not names:
        return ""
    listed = ", ".join(names[:_MOST_LISTED]) + (", …" if len(names) > _MOST_LISTED else "")
    hint = _("Known: {names}.").format(names=listed)
    if match := nearest(name, names):
        return _("Did you mean '{name}'?").format(name=match) + " " + hint
    return hint


def excerpt(text: str, limit: int = 200) -> str:
    """Shorten text for a message. Mask it first: half a secret matches no pattern."""
    return text if len(text) <= limit else text[: limit - 1] + "…"
