"""What a case holds that nothing would ever act on."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import markscheme as ms
from markscheme.messages import _


def without_scratch(case: ms.Case, lines: Mapping[str, int]) -> Iterator[ms.Problem]:
    """For a suite that has no scratch copies. `lines` gives each of the case's fields' line."""
    for key in ("files", "setup"):
        if key in case.metadata:
            message = _("'{key}' needs a scratch copy.").format(key=key)
            hint = _("Add 'scratch: true' to the suite, or remove it.")
            yield ms.Problem(message, hint, line=lines[key], field=key)


def ungraded_turns(case: ms.Case, lines: Sequence[int]) -> Iterator[ms.Problem]:
    """`lines` gives each turn's line."""
    *earlier, last = case.turns
    for turn, line in zip(earlier, lines, strict=False):
        if turn.expected.strip() and not turn.checks:
            message = _("The turn has an expected answer and no grader.")
            hint = _(
                "Give it its own, such as 'graders: [contains]'. "
                "The suite's and the case's apply only to the last answer."
            )
            yield ms.Problem(message, hint, line=line, field="graders")
    if case.expected and last.expected and case.expected != last.expected:
        message = _("The case and its last turn each have an expected answer.")
        hint = _("Both are for the last answer, so keep one.")
        yield ms.Problem(message, hint, line=lines[-1], field="expected")


def unread_expectations(
    steps: Sequence[ms.Case], lines: Sequence[int], kernel: ms.Kernel
) -> Iterator[ms.Problem]:
    """These are only warnings, since a plugin's scorer may read one without saying so."""
    for step, line in zip(steps[-len(lines) :], lines, strict=True):
        checks = step.checks
        if checks and step.expected.strip() and not any(_reads(c, kernel) for c in checks):
            message = _("No grader of this turn reads its expected answer.")
            hint = _("Add one that does, such as contains, or remove it.")
            yield ms.Problem(message, hint, line=line, case=step.id, field="expected")


def _reads(check: ms.Check, kernel: ms.Kernel) -> bool:
    with contextlib.suppress(Exception, SystemExit):
        needs = getattr(kernel.scorer(check), "needs_expected", False)
        return bool(needs) or check.scorer == "llm_judge"
    return True  # the kernel reports a check that can't be built
