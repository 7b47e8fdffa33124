"""A run as one value."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import attrs

from ._events import Outcome, RunFinished, RunStarted, RunStatus
from ._result import Fault, Result
from ._rule import Tally, wilson_interval
from .messages import _, ngettext


@attrs.frozen
class Run:
    """A run's first and last events, with its results in the suite's order.

    `results` is read from the log as it is used, when there is a log; `path` is that file.
    """

    start: RunStarted
    end: RunFinished
    results: Sequence[Result] = attrs.field(repr=False, eq=False)
    path: Path | None = attrs.field(default=None, kw_only=True)

    @classmethod
    def unfinished(
        cls, start: RunStarted, results: Sequence[Result], *, live: bool, duration: float
    ) -> "Run":
        """Total up a run that has no last event: it is still going, or it was killed."""
        tally = Tally(start)
        for result in results:
            tally.add(result)
        going: RunStatus = "running" if len(results) < start.total else "grading"
        return cls(start, tally.finish(duration, going if live else "stopped"), results)

    @property
    def id(self) -> str:
        return self.start.run

    @property
    def suite(self) -> str:
        return self.start.suite

    @property
    def started(self) -> datetime:
        return self.start.started

    @property
    def status(self) -> RunStatus:
        return self.end.status

    @property
    def score(self) -> float | None:
        return self.end.score

    @property
    def cost(self) -> float | None:
        return self.end.cost

    @property
    def duration(self) -> float:
        return self.end.duration

    @property
    def counts(self) -> Mapping[str, int]:
        return self.end.counts

    @property
    def outcomes(self) -> Sequence[Outcome]:
        return self.end.outcomes

    @property
    def error(self) -> Fault | None:
        return self.end.error

    @property
    def pass_rate(self) -> float | None:
        """The share of `fail`-scoped cases that passed. A case counts once for each agent."""
        passed, total = self._cases()
        return passed / total if total else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The Wilson 95% interval of `pass_rate`."""
        passed, total = self._cases()
        return wilson_interval(passed, total) if total else None

    @property
    def summary(self) -> str:
        """The status in words, with what a bare `passed` would hide."""
        if self.status != "passed":
            return {
                "pending": _("pending"),
                "running": _("running"),
                "grading": _("grading"),
                "failed": _("failed"),
                "stopped": _("stopped"),
            }[self.status]
        if not self.end.can_fail:
            return _("passed, but nothing in it could fail")
        passed, total = self._cases()
        if missed := total - passed:
            text = ngettext(
                "passed, with {n} failing case", "passed, with {n} failing cases", missed
            )
            return text.format(n=missed)
        return _("passed")

    def as_json(self, *, results: bool = True) -> dict[str, Any]:
        """Return the run as `eval --json` prints it or, without results, as `runs --json` does."""
        data = {
            "format": 1,
            "id": self.id,
            "suite": self.suite,
            "status": self.status,
            "started": self.started.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "duration": self.duration,
            "cost": self.cost,
            "score": self.score,
            "pass_rate": self.pass_rate,
            "interval": list(self.interval) if self.interval else None,
            "counts": dict(self.counts),
            "total": self.start.total,
            "skipped": self.start.skipped,
            "can_fail": self.end.can_fail,
            "usage": attrs.asdict(self.end.usage),
            "outcomes": [{**attrs.asdict(o), "reasons": list(o.reasons)} for o in self.outcomes],
            "error": attrs.asdict(self.error) if self.error else None,
            "purpose": self.start.purpose,
            "parent": self.start.parent,
        }
        return {**data, "results": [r.as_json() for r in self.results]} if results else data

    def _cases(self) -> tuple[int, int]:
        return sum(o.cases_passed for o in self.outcomes), sum(o.cases for o in self.outcomes)
