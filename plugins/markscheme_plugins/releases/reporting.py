"""What `eval` adds to a run of a version, as plain data, so that a service can send it."""

from typing import Any

import markscheme as ms

from .._plumbing.comparison import Comparison
from ._releases import Releases

__all__ = ["against_current"]


async def against_current(kernel: ms.Kernel, run: ms.Run) -> list[dict[str, Any]]:
    """Return each `version` in a run, with the `current` one, the `comparison` and its `lines`."""
    if "versions" not in kernel.offers("agents"):
        return []
    async with Releases(kernel) as releases:
        return as_json(await releases.against_current(run))


def as_json(compared: list[tuple[str, str, Comparison]]) -> list[dict[str, Any]]:
    return [
        {"version": name, "current": now, "comparison": found.as_json(), "lines": [*found.lines()]}
        for name, now, found in compared
    ]
