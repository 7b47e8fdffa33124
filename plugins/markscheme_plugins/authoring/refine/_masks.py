"""Putting secrets back where a model, which saw only their masks, kept those."""

import re

import markscheme as ms
from markscheme.messages import _

_OPENING = "[secret:"
_MASKS = re.compile(r"((?:\[secret:[\w-]+:[0-9a-f]+\])+)")


def unmasked(text: str, original: str, kernel: ms.Kernel) -> str:
    """Return `text` with the secrets of `original` in place of their masks, or raise."""
    if (secrets := _secrets_of(original, kernel.mask(original))) is not None:
        restored = _MASKS.sub(lambda mask: secrets.get(mask[0], mask[0]), text)
        rest = _MASKS.sub(lambda mask: "" if mask[0] in secrets else mask[0], text)
        no_stray = rest.count(_OPENING) <= _MASKS.sub("", original).count(_OPENING)
        # Some secrets are known only by the words before them, and must not be left in view.
        if no_stray and kernel.mask(restored) == kernel.mask(text):
            return restored
    message = _(
        "The new instructions can't be saved, because a masked secret in them can't be put back. "
        "Try again, or move secrets out of the instructions and the cases."
    )
    raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)


def drops_a_secret(before: str, after: str) -> bool:
    return any(mask not in after for mask in _MASKS.findall(before))


def _secrets_of(original: str, masked: str) -> dict[str, str] | None:
    """Line the two texts up. None if they differ in another way, as by a third party's filter."""
    first, *parts = _MASKS.split(masked)
    secrets, at = {}, len(first)
    for index in range(0, len(parts), 2):
        mask, following = parts[index : index + 2]
        is_last = index + 2 == len(parts)
        end = len(original) - len(following) if is_last else original.find(following, at + 1)
        secrets[mask], at = original[at:end], end + len(following)
    return secrets if _MASKS.sub(lambda mask: secrets[mask[0]], masked) == original else None
