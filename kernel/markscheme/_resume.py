"""Going on with a run that didn't finish."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import attrs

from ._answer import Answer
from ._chat import Usage
from ._errors import EVAL_NOT_RUNNABLE, MarkschemeError
from ._events import RunFinished, RunStarted
from ._rule import Tally
from ._run import Run
from .messages import _, excerpt

Key = tuple[str, str, int]  # case, agent, attempt


def original_options(earlier: Run, options: Mapping[str, Any]) -> dict[str, Any]:
    """Lay what the run was first asked with under the options."""
    start = earlier.start
    asked = {**start.selection, **start.overrides, "repeat": start.repeat, "parent": start.parent}
    return {**asked, **options, "overrides": {**start.overrides, **options.get("overrides", {})}}


@attrs.frozen
class Earlier:
    """What a resumed run already has: the attempts that are done, and what the others cost.

    `answered` has the answers of attempts in which only a scorer broke.
    """

    run: Run
    done: frozenset[Key]
    wasted: Sequence[tuple[str, Usage, float | None]]
    answered: Mapping[Key, Sequence[Answer]]

    @classmethod
    def of(
        cls, run: Run, now: RunStarted, cases: Mapping[str, str], scorers: Container[str]
    ) -> "Earlier":
        """Read the run, or refuse it with the reasons. `scorers` work from a stored answer."""
        done, answered, edited, carried = set(), {}, dict[str, None](), Tally(run.start)
        for result in run.results:
            if cases.get(result.case) != result.fingerprint:
                edited[result.case] = None
            elif result.status == "error":
                if result.error and result.error.stage in scorers:
                    answered[result.case, result.agent, result.attempt] = result.answers
            else:
                done.add((result.case, result.agent, result.attempt))
                carried.add(result)
        if reasons := list(_obstacles(run, now, list(edited))):
            message = _("The run {id} can't be resumed.").format(id=run.id)
            raise MarkschemeError(EVAL_NOT_RUNNABLE, " ".join([message, *reasons]))
        return cls(run, frozenset(done), list(_beyond(run.end, carried.finish(0))), answered)


def _beyond(whole: RunFinished, part: RunFinished) -> Iterator[tuple[str, Usage, float | None]]:
    """What each agent spent on errors and on attempts cut short. Tokens are not kept by agent."""
    usage = Usage(**{k: n - getattr(part.usage, k) for k, n in attrs.asdict(whole.usage).items()})
    for spent, kept in zip(whole.outcomes, part.outcomes, strict=True):
        yield spent.agent, usage, None if spent.cost is None else spent.cost - (kept.cost or 0.0)
        usage = Usage()


def _obstacles(earlier: Run, now: RunStarted, edited: list[str]) -> Iterator[str]:
    then = earlier.start
    if earlier.status in ("pending", "running", "grading"):
        yield _("It is still running.")
    if then.purpose != now.purpose:
        yield _("It was made by `{purpose}`.").format(purpose=then.purpose)
    if edited:
        yield _("The suite has changed, in the cases {ids}.").format(ids=excerpt(", ".join(edited)))
    elif then.pass_rule != now.pass_rule:
        yield _("The suite's pass rule has changed.")
    elif (then.suite, then.fingerprint, then.cases) != (now.suite, now.fingerprint, now.cases):
        yield _("The suite has changed: its cases, skills, settings or judge, or the filters.")
    if list(then.agents) != list(now.agents):
        message = _("Its agents were {then}, and would now be {now}.")
        yield message.format(then=", ".join(then.agents), now=", ".join(now.agents))
    else:
        for name in (name for name in now.agents if now.agents[name] != then.agents[name]):
            yield _("The agent '{name}' or its model has changed.").format(name=name)
    if then.answers_held and not now.answers_held:
        yield _("Its answers stay on their machines, so it needs --keep-answers-local again.")
    elif now.answers_held and not then.answers_held:
        yield _("It was started without --keep-answers-local, so its log holds answers.")
    if (then.selection, then.repeat) != (now.selection, now.repeat):
        yield _("It was started with another selection or number of attempts.")
