"""Having an agent answer one prompt, outside any suite."""

import attrs

import markscheme as ms
from markscheme.messages import _

from ._hooks import REAL_RUN


async def answer_once(kernel: ms.Kernel, agent: ms.Agent, prompt: str) -> ms.Result:
    """Run it as a case that is never logged, so that masking, guardrails and budgets all apply.

    The result's `prompt` is what the guardrails let through.
    """
    if not prompt.strip():
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, _("The prompt is empty."))
    case = ms.Case("prompt", prompt, checks=[ms.Check(REAL_RUN)])
    allow = getattr(kernel.runner(agent), "allow", ())
    suite = ms.Suite("ask", [case], allow=allow, timeout_seconds=float("inf"))
    run = await kernel.arun(suite, agents=[agent], purpose=REAL_RUN, record=False)
    if not run.results:
        raise ms.MarkschemeError(
            ms.EVAL_NOT_RUNNABLE, run.error.message if run.error else run.status
        )
    result = run.results[0]
    if result.error and result.error.kind == "budget":  # which says nothing about the version
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, result.error.message)
    if any(refusal.action == "prompt" for refusal in result.refusals):  # by any plugin's filter
        return attrs.evolve(result, prompt=result.answers[0].text)
    return result
