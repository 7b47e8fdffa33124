"""Scoring labelled answers through the kernel, outside any run, so that no log is written."""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence

import attrs

import markscheme as ms
from markscheme.messages import _

from ._labelled import Labelled, Row, unusable

_SUITE = ms.Suite("calibration")
_NOBODY = ms.Agent("labelled")


@attrs.frozen
class Mark:
    """What a scorer made of a row. An error has no `value`, and is wrong at every threshold."""

    row: Row
    value: float | None
    reason: str = ""
    error: ms.Fault | None = None
    cost: float | None = 0.0

    def agrees(self, threshold: float) -> bool:
        return self.value is not None and (self.value >= threshold) == self.row.label


def refuse_problems(kernel: ms.Kernel, data: Labelled, checks: Sequence[ms.Check]) -> None:
    """Refuse a scorer that is not right, and then the rows that a scorer can't take."""
    found: list[ms.Problem] = []
    for check in checks:
        # The kernel reports a suite's own checks once, and with no case.
        suite = attrs.evolve(_SUITE, cases=[ms.Case("any", "any")], checks=[check])
        if faults := [problem for problem in kernel.check(suite) if problem.case is None]:
            message = _("The scorer '{name}' can't be used.").format(name=check.scorer)
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, kernel.mask(message), faults)
        if getattr(kernel.scorer(check), "needs_attempt", False):
            message = _("The scorer '{name}' needs a real attempt, and a row holds only text.")
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(name=check.scorer))
    for check in checks:
        cases = [_case(row, check) for row in data.rows]
        found += kernel.check(attrs.evolve(_SUITE, cases=cases))
    located = dict.fromkeys(attrs.evolve(p, file=data.file, case=None) for p in found)
    if located:
        raise unusable(data.file, sorted(located, key=lambda problem: problem.line or 0))


async def score_rows(
    kernel: ms.Kernel,
    rows: Sequence[Row],
    checks: Sequence[ms.Check],
    concurrency: int,
    on_scored: Callable[[], None],
) -> list[list[Mark]]:
    """Return each check's marks, in the rows' order."""
    _refuse_without_guards(kernel)
    async with kernel.context() as context:
        markers = [_Marker(check, context, on_scored) for check in checks]
        # One row each first, so that a missing judge shows before another scorer is paid for.
        for marker in markers:
            await marker.start(rows[0])
        for marker in markers:
            waiting = iter(rows[1:])
            async with asyncio.TaskGroup() as workers:
                for _worker in range(min(concurrency, len(rows))):
                    workers.create_task(marker.work(waiting))
    return [sorted(marker.marks, key=lambda mark: mark.row.line) for marker in markers]


def total_cost(marks: Sequence[Mark]) -> float | None:
    known = [mark.cost for mark in marks if mark.cost is not None]
    return round(math.fsum(known), 12) if len(known) == len(marks) else None


class _Marker:
    """One scorer at work. After a fatal error, such as a spent quota, it is not called again."""

    def __init__(self, check: ms.Check, context: ms.Context, on_scored: Callable[[], None]) -> None:
        self._check, self._context, self._on_scored = check, context, on_scored
        self._fatal: ms.Fault | None = None
        self.marks: list[Mark] = []

    async def start(self, row: Row) -> None:
        try:
            await self._prepare(attrs.evolve(self._context, suite=_SUITE))
        except Exception as error:
            raise self._not_runnable(ms.describe_error(error)) from None
        await self.work(iter([row]))
        if (fault := self.marks[0].error) and (fault.fatal or fault.kind == "config"):
            raise self._not_runnable(fault.message)

    async def work(self, rows: Iterator[Row]) -> None:
        for row in rows:
            self.marks.append(await self._mark(row))
            self._on_scored()
            await asyncio.sleep(0)  # a scorer that never waits must still be cancellable

    async def _prepare(self, context: ms.Context) -> None:
        """Load models here, as a run does, so that a download is under no row's deadline."""
        kernel = context.kernel
        scorer = kernel.scorer(self._check)
        for attribute, use in (("chat_model", "chat"), ("embedding_model", "embed")):
            reference = getattr(scorer, attribute, None)
            name, _slash, model = (kernel.model(reference or "") or "").partition("/")
            if model and hasattr(backend := kernel.backend(name), "prepare"):
                await context.call(backend.prepare, model, use, context)
        if hasattr(scorer, "prepare"):
            await context.call(scorer.prepare, context)

    async def _mark(self, row: Row) -> Mark:
        if self._fatal:
            return Mark(row, None, self._fatal.message, self._fatal)
        job = ms.Job(_SUITE, _case(row, self._check), _NOBODY, answers=[ms.Answer(row.answer)])
        result = await self._context.kernel.attempt(job, self._context)
        if result.error and result.error.fatal:
            self._fatal = result.error
        return Mark(row, result.score, result.reason, result.error, result.cost)

    def _not_runnable(self, reason: str) -> ms.MarkschemeError:
        text = _("The scorer '{name}' can't run. {reason}")
        message = text.format(name=self._check.scorer, reason=reason)
        return ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, self._context.kernel.mask(message))


def _case(row: Row, check: ms.Check) -> ms.Case:
    name = f"line-{row.line}"  # the file's own IDs may be missing or repeated
    return ms.Case(name, row.prompt, expected=row.expected, checks=[check], line=row.line)


def _refuse_without_guards(kernel: ms.Kernel) -> None:
    """Without its masking or its budget, calibration could leak or overspend, as a run could."""
    for plugin in kernel.plugins():
        for problem in plugin.problems:
            text = _("Plugin {plugin}: {problem}").format(plugin=plugin.name, problem=problem)
            if "markscheme_filters" in problem or "markscheme_policies" in problem:
                raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, kernel.mask(text))
            kernel.notify(text)
