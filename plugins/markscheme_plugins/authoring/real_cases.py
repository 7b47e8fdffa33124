"""A case's prompt and expected answer, taken from something that an agent has answered."""

import re

import markscheme as ms
from markscheme.messages import _

from ..releases import Releases

__all__ = ["real_case", "result_case"]

# What a filter leaves in place of a text that it blocked, or failed on.
_STAND_IN = re.compile(r"\[(withheld|blocked: .*)\]", re.DOTALL)


async def real_case(
    releases: Releases, id: str, suite: str, expected: str | None = None
) -> tuple[str, str, list[str]]:
    """Return a real run's prompt, the answer to expect, and the versions of its agent whose
    verdict would be void once `suite` has the case."""
    run = await releases.real_run(id)
    _require_prompt(run.input)
    rows = (await releases.status(run.agent)).versions
    valid = [r for r in rows if r.verdict and r.verdict_is_valid and r.verdict.suite == suite]
    if expected is None and not (run.succeeded and (expected := _usable(run.answer))):
        if run.succeeded:
            message = _("The real run {id} has no answer. Give the right one with --expected.")
        else:
            message = _("The real run {id} failed. Give the right answer with --expected.")
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(id=run.id))
    return run.input, expected or "", [row.version.name for row in valid]


def result_case(result: ms.Result, expected: str | None = None) -> tuple[str, str]:
    """Return a result's prompt and the answer to expect, which is its own only if it passed."""
    _require_prompt(result.prompt)
    if result.held_by and (expected is None or result.inputs):
        message = _("The answer to '{case}' is kept on {machine}, so it can't be added from here.")
    elif len(result.answers) > 1:
        message = _("'{case}' is a conversation, and only a single prompt can be added.")
    elif expected is None and result.status != "pass":
        message = _("The answer to '{case}' didn't pass. Give the right one as `expected`.")
    else:
        return result.prompt, _usable(result.answer) if expected is None else expected
    raise ms.MarkschemeError(
        ms.INVALID_ARGUMENT, message.format(case=result.case, machine=result.held_by)
    )


def _require_prompt(prompt: str) -> None:
    if _STAND_IN.fullmatch(prompt.strip()):
        message = _("The prompt was blocked or withheld, so a case can't be made from it.")
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)


def _usable(answer: str | None) -> str:
    text = (answer or "").strip()
    return "" if _STAND_IN.fullmatch(text) else text
