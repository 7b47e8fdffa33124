"""The say that policies and filters have in a whole attempt."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs

from ._answer import Answer
from ._attempt import Attempt
from ._context import Context
from ._errors import PLUGIN_FAULTS
from ._events import RunStarted
from ._filters import in_force
from ._result import Job, Result

if TYPE_CHECKING:
    from ._kernel import Kernel


def supervisors(kernel: "Kernel", start: RunStarted | None) -> list[Any]:
    """Outermost first, so that no policy sees what a filter would hide."""
    offered = (*kernel.offers("policies").values(), *kernel.offers("filters").values())
    return [one for one in offered if hasattr(one, "around_attempt") and in_force(one, start)]


class Supervised:
    """The executor that stays in this process."""

    async def attempt(self, job: Job, context: Context) -> Result:
        attempt = _ScreenedAttempt(job, context)
        proceed: Callable[[], Awaitable[Result]] = attempt.run
        for supervisor in reversed(supervisors(context.kernel, context.start)):
            proceed = partial(supervisor.around_attempt, job, context, proceed)
        try:
            return await proceed()
        except PLUGIN_FAULTS as error:
            # A filter that failed may have left in the answers what it was to hide.
            return attrs.evolve(attempt.failed(error, "policy"), answers=())


class _ScreenedAttempt(Attempt):
    async def run(self) -> Result:
        self._began = time.perf_counter()  # a policy may have kept it waiting
        return await super().run()

    async def _screened(self, answer: Answer, **measured: Any) -> Answer:
        answer = await super()._screened(answer, **measured)
        for offered in self._kernel.offers("filters").values():
            if hasattr(offered, "screen_rest") and in_force(offered, self._scoring.start):
                answer = await offered.screen_rest(answer, self._scoring)
        return answer
