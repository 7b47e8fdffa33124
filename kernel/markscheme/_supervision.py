"""The say that policies and filters have in a whole attempt."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import attrs

from ._answer import Answer
from ._attempt import Attempt
from ._context import Context
from ._errors import PLUGIN_FAULTS
from ._filters import in_force
from ._result import Job, Result


def _supervisors(context: Context) -> list[Any]:
    """Outermost first, so that no policy sees what a filter would hide."""
    filters = (f for f in context.kernel.offers("filters").values() if in_force(f, context.start))
    return [o for o in (*context._policies_in_force(), *filters) if hasattr(o, "around_attempt")]


class SupervisedAttempt(Attempt):
    def __init__(self, job: Job, shared: Context) -> None:
        super().__init__(job, shared)
        self._shared = shared
        self._supervisors = _supervisors(shared)

    async def run(self) -> Result:
        proceed: Callable[[], Awaitable[Result]] = self._run_now
        for supervisor in reversed(self._supervisors):
            proceed = partial(supervisor.around_attempt, self._job, self._shared, proceed)
        try:
            return await proceed()
        except PLUGIN_FAULTS as error:
            # A filter that failed may have left in the answers what it was to hide.
            return attrs.evolve(self.failed(error, "policy"), answers=())

    async def _run_now(self) -> Result:
        self._began = time.perf_counter()  # a policy may have kept it waiting
        return await super().run()

    async def _screened(self, answer: Answer, **measured: Any) -> Answer:
        for one in self._supervisors:
            if hasattr(one, "after_turn") and self._job.answers is None:
                more = self._turn < len(self._steps)
                await one.after_turn(self._job, self.usage, self.cost, more, self._shared)
        answer = await super()._screened(answer, **measured)
        for offered in self._kernel.offers("filters").values():
            if hasattr(offered, "screen_rest") and in_force(offered, self._scoring.start):
                answer = await offered.screen_rest(answer, self._scoring)
        return answer
