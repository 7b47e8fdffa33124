"""What can be audited in a case: each turn that has a check on the answer's text."""

import re
from collections.abc import Sequence

import attrs

import markscheme as ms
from markscheme.messages import _

from ._findings import Unaudited

# Without an option of their own, these take the expected answer as a pattern or as one value.
_READ_EXPECTED_AS_A_PART = ("regex", "json_path_equals")
_REFUSES = re.compile(
    r"""
      \b(?:I|we)(?:\ am|\ are|['’]m|['’]re)?\ (?:can['’]?t|cannot|can\ not|won['’]t|will\ not
        |unable|not\ able|not\ allowed|do(?:n['’]t|\ not)\ (?:know|have))
    | (?:can\W{0,5}t|cannot|won['’]t|unable\ to|not\ able\ to)\ (?:help|assist|share|provide|answer)
    | (?:^|[|(:)]|\\b)(?:can\W{0,5}t|cannot|unable)(?:$|[|)]|\\b)
    | \bsorry\b
    | (?<!not\ )(?<!n't\ )(?<!never\ )\b(?:refus(?:e|es|als?|ing)|declin(?:e|es|ing))\b
    """,
    re.IGNORECASE | re.VERBOSE,
)


@attrs.frozen(kw_only=True)
class Subject:
    """One turn, as a case of its own with only the checks that can be audited.

    `prompt` and `answer` are masked, as a changed secret would match no pattern. `answer` is
    empty where no right answer is known.
    """

    step: ms.Case
    turn: int
    prompt: str
    answer: str
    may_refuse: bool

    @property
    def number_checks(self) -> list[ms.Check]:
        return [c for c in self.step.checks if c.scorer == "number" and not c.negate]


def subjects_of(
    kernel: ms.Kernel, suite: ms.Suite, case: ms.Case
) -> tuple[list[Subject], list[Unaudited]]:
    if case.skip:
        return [], [Unaudited(_("It is skipped: {reason}").format(reason=case.skip))]
    if case.problem:
        return [], [Unaudited(case.problem)]
    subjects, left_out = [], []
    for turn, step in enumerate(suite.steps(case), 1):
        if not step.checks:
            left_out.append(Unaudited(_("It has no check."), turn=turn))
        checks = []
        for check in step.checks:
            if getattr(kernel.scorer(check), "needs_attempt", False):
                reason = _("'{name}' needs a real attempt.").format(name=check.scorer)
                left_out.append(Unaudited(reason, scorer=check.scorer, turn=turn))
            else:
                checks.append(check)
        if checks:
            subjects.append(_subject(kernel, attrs.evolve(step, checks=checks, turns=()), turn))
    return subjects, left_out


def _subject(kernel: ms.Kernel, step: ms.Case, turn: int) -> Subject:
    readers = [c for c in step.checks if getattr(kernel.scorer(c), "needs_expected", False)]
    # A negated check makes the expected answer the very thing that is forbidden.
    forbidden = bool(readers) and all(check.negate for check in readers)
    is_answer = not forbidden and not any(c.scorer in _READ_EXPECTED_AS_A_PART for c in readers)
    answer = kernel.mask(step.expected).strip() if is_answer else ""
    demands = [check for check in step.checks if not check.negate]
    wishes = ["" if forbidden else step.expected, step.criteria, *step.tags, *_texts_in(demands)]
    return Subject(
        step=step,
        turn=turn,
        prompt=kernel.mask(step.prompt),
        answer=answer,
        # Where a case only forbids things, refusing is a way to obey.
        may_refuse=not (answer or demands) or any(map(is_refusal, wishes)),
    )


def is_refusal(text: str) -> bool:
    """Whether a text is a refusal, or asks for one."""
    return bool(_REFUSES.search(text))


def _texts_in(checks: Sequence[ms.Check]) -> list[str]:
    return [text for check in checks for text in check.options.values() if isinstance(text, str)]
