"""What `draft` returns."""

from collections.abc import Sequence
from typing import Any

import attrs

import markscheme as ms

FEWEST_CASES, MOST_CASES = 5, 8


@attrs.frozen
class Dropped:
    """A proposal that was not kept."""

    prompt: str
    reason: str


@attrs.frozen(kw_only=True)
class Draft:
    """Cases for `suite`, with their texts masked. A draft with a `problem` is never saved.

    `is_new` says that the suite had no file, and `near` is its near scorer. `notes` are for whoever
    reviews the cases. `cost` is USD, if it is known.
    """

    agent: str
    suite: str
    file: str
    is_new: bool
    near: str
    cases: Sequence[ms.Case] = ()
    dropped: Sequence[Dropped] = ()
    notes: Sequence[str] = ()
    problem: str | None = None
    saved: bool = False
    usage: ms.Usage = attrs.field(factory=ms.Usage)
    cost: float | None = 0.0

    def as_json(self) -> dict[str, Any]:
        """Return what `draft --json` prints."""
        data = attrs.asdict(attrs.evolve(self, cases=()))
        lists = {key: list(data[key]) for key in ("dropped", "notes")}
        return {"format": 1, **data, **lists, "cases": list(map(_case_as_json, self.cases))}


def _case_as_json(case: ms.Case) -> dict[str, Any]:
    texts = {key: getattr(case, key) for key in ("id", "name", "prompt", "expected", "scope")}
    keys = ("scorer", "threshold", "weight", "options")
    checks = [{key: ms.to_data(getattr(check, key)) for key in keys} for check in case.checks]
    return {**texts, "tags": list(case.tags), "checks": checks}
