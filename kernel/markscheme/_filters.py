"""Passing text through every filter."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from ._data import many
from ._errors import PLUGIN_FAULTS, AttemptError
from ._threads import call
from .messages import _

if TYPE_CHECKING:
    from ._context import Context

T = TypeVar("T")

# Fields that programs match on, and fields that never leave the process.
_VERBATIM = frozenset(
    {"run", "parent", "suite", "case", "agent", "agents", "fingerprint", "purpose"}
    | {"status", "scope", "scorer", "kind", "stage", "role", "counts", "redactions"}
    | {"checks", "usage", "attachments", "raw"}
)


@attrs.frozen
class Filtered:
    """Text after a filter, with the kinds of thing masked in it, or why it was blocked."""

    text: str
    redactions: Sequence[str] = many(kw_only=True)
    blocked: str = attrs.field(default="", kw_only=True)


class Filters:
    def __init__(self, filters: Mapping[str, Any]) -> None:
        self._maskers = {name: f.mask for name, f in filters.items() if hasattr(f, "mask")}
        self._screens = {name: f.screen for name, f in filters.items() if hasattr(f, "screen")}

    def mask_text(self, text: str) -> Filtered:
        found: tuple[str, ...] = ()
        for name, mask in self._maskers.items():
            try:
                masked = mask(text)
                text, found = masked.text, (*found, *masked.redactions)
            except PLUGIN_FAULTS as error:
                raise _failure(name, error) from None
        return Filtered(text, redactions=found)

    def mask(self, value: T, *, withhold: bool = False) -> T:
        """Mask every text in `value`. A filter's failure is raised, or with `withhold` shown."""
        return self._walk(value, withhold) if self._maskers else value

    async def screen(self, text: str, stage: str, context: "Context") -> Filtered:
        """Mask, then screen. A prompt is the user's own, and reaches the agent unmasked."""
        current = Filtered(text) if stage == "prompt" else self.mask_text(text)
        for name, screen in self._screens.items():
            try:
                seen = await call(screen, current.text, stage, context)
                found = (*current.redactions, *seen.redactions)
            except AttemptError:
                raise
            except Exception as error:
                raise _failure(name, error) from None
            if seen.blocked:
                notice = _("[blocked: {reason}]").format(reason=seen.blocked)
                return Filtered(notice, redactions=found, blocked=seen.blocked)
            current = Filtered(seen.text, redactions=found)
        return current

    def _walk(self, value: Any, withhold: bool) -> Any:
        if not value or isinstance(value, int | float):
            return value
        if isinstance(value, str):
            try:
                masked = self.mask_text(value).text
            except AttemptError as error:
                if not withhold:
                    raise
                return f"[{error.message}]"
            return value if masked == value else masked
        if isinstance(value, list | tuple | set | frozenset):
            items = [self._walk(item, withhold) for item in value]
            unchanged = all(new is old for new, old in zip(items, value, strict=True))
            return value if unchanged else items
        if isinstance(value, Mapping):
            pairs = list(value.items())
            masked_pairs = self._walk(pairs, withhold)
            return value if masked_pairs is pairs else dict(masked_pairs)
        if not attrs.has(type(value)):
            return value
        changes = {
            field.name: new
            for field in attrs.fields(type(value))
            if field.name not in _VERBATIM
            and (old := getattr(value, field.name))
            and (new := self._walk(old, withhold)) is not old
        }
        return attrs.evolve(value, **changes) if changes else value


def _failure(name: str, error: BaseException) -> AttemptError:
    # Only the type is named: the exception's message may quote the text that was to be hidden.
    message = _("The filter '{name}' raised {error}, so the text was withheld.")
    return AttemptError("filter", message.format(name=name, error=type(error).__name__))
