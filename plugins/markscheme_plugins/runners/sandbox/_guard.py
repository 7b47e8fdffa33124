"""Keeping a scratch suite from running where it would reach the real workspace."""

from collections.abc import Sequence

import markscheme as ms
from markscheme.messages import _

from ..._plumbing.scratch import slot_of, wants_scratch
from .._scratch import works_in_copy


class Guard:
    """As a policy it refuses the run, but knows agents only by name.

    So, as a filter, it also stops each prompt to an agent that was passed as an object.
    """

    async def before_run(
        self, start: ms.RunStarted, calls: Sequence[ms.ModelCall], context: ms.Context
    ) -> None:
        # Agents have no fingerprint when stored answers are scored, and then nothing is copied.
        if wants_scratch(context) and any(start.agents.values()):
            from ._attempt import ready

            for name in start.agents:
                await context.call(_check_runner, name, context.kernel)
            await ready(context)

    async def screen(self, text: str, stage: str, context: ms.Context) -> ms.Filtered:
        if stage == "prompt" and wants_scratch(context) and not (await slot_of(context)).scratch:
            message = _("The agent would work on the real workspace.")
            raise ms.AttemptError("config", f"{message} {_hint()}")
        return ms.Filtered(text)


def _check_runner(name: str, kernel: ms.Kernel) -> None:
    try:
        agent = kernel.agent(name)
    except ms.MarkschemeError:
        return
    if not agent.problem and not works_in_copy(kernel.runner(agent)):
        message = _("The agent '{name}' uses the {runner} runner, which can't work in a copy.")
        message = message.format(name=name, runner=agent.runner)
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, f"{message} {_hint()}")


def _hint() -> str:
    return _("A suite with scratch: true needs the session or command runner.")
