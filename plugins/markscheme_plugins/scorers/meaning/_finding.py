"""What counts for or against an answer."""

from typing import NamedTuple


class Finding(NamedTuple):
    """A ceiling on the value. `reason` may have a place, {text}, for the words that show why."""

    value: float
    reason: str
    text: str = ""
