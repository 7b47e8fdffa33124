"""One scorer on one answer."""

from typing import Any

from .._agent import Agent
from .._answer import Answer
from .._errors import EVAL_NOT_RUNNABLE, MarkschemeError
from .._kernel import Kernel
from .._result import Job, Result
from .._suite import Case, Check, Suite
from .._threads import run_blocking


def score_answer(
    check: Check | str,
    answer: Answer | str | Any,
    *,
    expected: str = "",
    prompt: str = "(no prompt)",
    kernel: Kernel | None = None,
    **case_fields: Any,
) -> Result:
    """Score an answer as a run would, with masking, threshold and errors, and record nothing.

    Raises `EVAL_NOT_RUNNABLE` for what would be a problem in a suite, such as a misspelt option.
    """
    kernel = kernel or Kernel()
    checks = [Check(check) if isinstance(check, str) else check]
    case = Case("answer", prompt, expected=expected, checks=checks, **case_fields)
    if problems := kernel.check(Suite("answer", [case])):
        raise MarkschemeError(EVAL_NOT_RUNNABLE, "The check can't be used.", problems)
    job = Job(Suite("answer"), case, Agent("given"), answers=[Answer.of(answer)])
    return run_blocking(lambda: kernel.attempt(job), lambda: None)
