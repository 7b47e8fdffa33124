"""What the scorers that look for something in an answer say, given that secrets are masked."""

import markscheme as ms
from markscheme.messages import _, excerpt

_MOST_SHOWN = 80


def shown(text: str, context: ms.Context) -> str:
    """Return text as a reason may quote it: masked, short and on one line."""
    return excerpt(context.kernel.mask(text), _MOST_SHOWN).replace("\n", "\\n")


def not_found(
    reason: str, scorer: object, case: ms.Case, answer: ms.Answer, context: ms.Context
) -> ms.Score:
    """Score 0, unless that could pass a negated check only because a secret was masked."""
    if not answer.redactions:
        return ms.Score(0.0, reason)
    kinds = excerpt(", ".join(dict.fromkeys(answer.redactions)), _MOST_SHOWN)
    reason += " " + _("Part of the answer was masked as a secret ({kinds}).").format(kinds=kinds)
    # A scorer that another one calls is not among the case's checks, and may be negated too.
    if {check.negate for check in case.checks if context.kernel.scorer(check) is scorer} == {False}:
        return ms.Score(0.0, reason)
    doubt = _("What this check forbids may be in that part, so it can't pass.")
    raise ms.AttemptError("masked", f"{reason} {doubt}")
