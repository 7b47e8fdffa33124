"""Scoring an audit's answers through the kernel, several at a time."""

import asyncio
import math
from collections.abc import Iterator, Sequence

import attrs

import markscheme as ms
from markscheme.messages import _

from ._findings import EXPECTED, Trial
from ._rule import AGENT
from ._subjects import Subject


@attrs.frozen
class Probe:
    """An answer that is yet to be scored."""

    subject: Subject
    mutation: str
    answer: str


class Scoring:
    """A fatal error or the suite's deadline ends it; what is left then has that `error`."""

    def __init__(self, suite: ms.Suite, context: ms.Context) -> None:
        # The suite's own checks are already among each subject's.
        self._suite, self._context = attrs.evolve(suite, cases=(), checks=()), context
        self._trials: dict[int, Trial] = {}
        self._costs: list[float | None] = []
        self.error: ms.Fault | None = None

    @property
    def cost(self) -> float | None:
        costs = [self._context.cost, *self._costs]
        return None if None in costs else round(math.fsum(filter(None, costs)), 12)

    async def score(self, probes: Sequence[Probe], concurrency: int) -> list[Trial]:
        waiting, seconds = enumerate(probes), self._suite.timeout_seconds
        try:
            async with asyncio.timeout(seconds), asyncio.TaskGroup() as workers:
                for _worker in range(min(concurrency, len(probes))):
                    workers.create_task(self._work(waiting))
        except TimeoutError:
            message = _("The audit passed its limit of {seconds:g} s (see timeout_seconds).")
            self.error = self.error or ms.Fault("timeout", message.format(seconds=seconds))
        return [
            self._trials.get(number) or attrs.evolve(_unscored(probe), error=self.error)
            for number, probe in enumerate(probes)
        ]

    async def _work(self, waiting: Iterator[tuple[int, Probe]]) -> None:
        for number, probe in waiting:
            if self.error:
                return
            step = probe.subject.step
            answer = ms.Answer(step.expected if probe.mutation == EXPECTED else probe.answer)
            job = ms.Job(self._suite, step, ms.Agent(AGENT), position=number, answers=[answer])
            result = await self._context.kernel.attempt(job, self._context)
            self._costs.append(result.cost)
            self._trials[number] = attrs.evolve(
                _unscored(probe),
                score=result.score,
                passed=result.status == "pass",
                reason=result.reason,
                error=result.error,
            )
            if result.error and result.error.fatal:
                self.error = self.error or result.error
            await asyncio.sleep(0)  # cheap scorers never wait, and the loop may be a host's


def _unscored(probe: Probe) -> Trial:
    return Trial(mutation=probe.mutation, answer=probe.answer, turn=probe.subject.turn)
