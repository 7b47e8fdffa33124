"""The gate's rule: whether a version may be let in, and what to do if not."""

import asyncio
import shlex

import attrs

import markscheme as ms
from markscheme.messages import _

from .._plumbing.agent_names import unversioned
from .._plumbing.comparison import Comparison
from ._freezing import code_differs, not_at_hand
from ._store import Store
from .values import Admission, State, Verdict, Version

_PROMOTE = "promote {name}"


class Refused(ms.MarkschemeError):
    """`EVAL_GATE_FAILED`, with the gate's whole finding in `admission`."""

    def __init__(self, admission: Admission) -> None:
        message = _("{reason} Next: {command}")
        text = message.format(reason=admission.reason, command=admission.next_command)
        super().__init__(ms.EVAL_GATE_FAILED, text)
        self.admission = admission


def gating_suite(kernel: ms.Kernel, agent: str, name: str) -> tuple[ms.Suite, str]:
    """Return the suite with its fingerprint, or refuse one that can't stand behind this gate."""
    suite = kernel.suite(name)
    named = set(map(unversioned, suite.agents))
    if suite.name not in kernel.suite_names() or kernel.suite(suite.name).path != suite.path:
        message = _("A gate's suite must be in .agents/evals/, and '{suite}' is not.")
    elif problems := kernel.check(suite):
        message = _("The suite '{suite}' has problems.").format(suite=suite.name)
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, message, problems)
    elif named and agent not in named:
        message = _("The suite '{suite}' names other agents, and not '{agent}'.")
    elif not suite.can_fail:
        message = _("Nothing in the suite '{suite}' can fail, so it can't be a gate.")
    else:
        return suite, kernel.fingerprint(suite)
    raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(suite=name, agent=agent))


async def consider(
    kernel: ms.Kernel, store: Store, state: State, version: Version, excused: int | None = None
) -> Admission:
    """Apply the gate. `excused` is a version that needs no verdict as the baseline."""
    found = Admission(version=version, gate=state.gate)
    if state.gate is None or version.number == state.current:
        return found
    name = state.gate.suite
    try:
        suite, fingerprint = await asyncio.to_thread(gating_suite, kernel, state.agent, name)
    except ms.MarkschemeError as error:
        reason = _("The gate can't be applied. {error}")
        return _objection(found, "bad_suite", reason, "check {suite}", error=error)
    verdict = await store.verdict(version, name, fingerprint)
    found = attrs.evolve(
        found, verdict=verdict, needs="" if verdict and verdict.passed else "verdict"
    )
    if verdict is None:
        if await store.verdict(version, name):
            reason = _("'{suite}' has changed since {name} ran it, so its verdict is void.")
            return _objection(found, "void", reason, _PROMOTE)
        return _objection(found, "no_verdict", _("{name} has no verdict on '{suite}'."), _PROMOTE)
    if not verdict.passed:
        reason = _("{name} failed '{suite}', with {passed} of {cases} passing.")
        figures = {"passed": verdict.cases_passed, "cases": verdict.cases}
        return _objection(found, "failed", reason, "report {run}", run=verdict.run, **figures)
    if not suite.pass_rule.no_regression_vs_current or state.current is None:
        return found
    current = await store.find(f"{state.agent}@{state.current}")
    if baseline := await store.verdict(current, name, fingerprint):
        return _against(attrs.evolve(found, baseline=baseline), suite.pass_rule.tolerance)
    if excused == state.current:
        return found
    reason = _("The current version, {current}, has no valid verdict to compare with. Evaluate it.")
    found = attrs.evolve(found, needs="baseline")
    command = "eval {suite} --agent {current}"
    return _objection(found, "no_baseline", reason, command, current=current.name)


async def explained(kernel: ms.Kernel, store: Store, found: Admission) -> Admission:
    """Add what is too slow to find out inside a transaction: flipped cases, and missing code."""
    # The verdict speaks for the pinned code, and a deploy script may be about to ship this code.
    if found.admitted and (changed := await code_differs(kernel, found.version)):
        kernel.notify(changed)
    if found.verdict and found.baseline:
        comparison = await asyncio.to_thread(compare, kernel, found.baseline, found.verdict)
        return attrs.evolve(found, comparison=comparison)
    if found.needs == "baseline":
        current = await store.find(f"{found.version.agent}@current")
        if gone := await not_at_hand(kernel, current):
            reason = _(
                "The current version, {current}, has no valid verdict to compare with, and its "
                "code is no longer at hand. {gone}"
            )
            command = "promote {name} --without-baseline"
            return _objection(
                found, "baseline_gone", reason, command, current=current.name, gone=gone
            )
    return found


def for_a_share(found: Admission) -> Admission:
    """Advise a run in place of `promote`, which would give a canary all the traffic."""
    if found.needs != "verdict" or found.verdict:
        return found
    return _objection(
        found, found.cause, "{said}", "eval {suite} --agent {name}", said=found.reason
    )


def never_added(found: Admission) -> Admission:
    """Reword the refusal of a version that is undone with it, and so can't be named yet."""
    if found.needs != "verdict":
        return found
    reason = _("A new version has no verdict on '{suite}', so nothing was added.")
    command = f"version add {{agent}} && markscheme {_PROMOTE}"
    return _objection(found, "not_added", reason, command, agent=found.version.agent)


def compare(kernel: ms.Kernel, before: Verdict, after: Verdict) -> Comparison | None:
    """Compare two verdicts' runs case by case, if their logs are still there."""
    try:
        then, now = (
            alone(kernel.find_run(v.run), f"{v.agent}@{v.version}") for v in (before, after)
        )
        return Comparison.of(then, now)
    except ms.MarkschemeError:
        return None


def alone(run: ms.Run, agent: str) -> ms.Run:
    """Return a run as if it had only this agent, so that it pairs with another version's."""
    if list(run.start.agents) == [agent]:
        return run
    start = attrs.evolve(run.start, agents={agent: run.start.agents[agent]})
    results = [result for result in run.results if result.agent == agent]
    totals = ms.Run.unfinished(start, results, live=False, duration=run.duration)
    return attrs.evolve(totals, end=attrs.evolve(totals.end, status=run.status, error=run.error))


def _against(found: Admission, tolerance: float) -> Admission:
    assert found.verdict and found.baseline
    score, baseline = found.verdict.score or 0.0, found.baseline.score or 0.0
    if score >= round(baseline - tolerance, 12):
        return found
    reason = _(
        "{name} scores {score:.4g} on '{suite}', below the current version's {baseline:.4g} "
        "by more than the tolerance of {tolerance:g}."
    )
    figures = {"score": score, "baseline": baseline, "tolerance": tolerance}
    runs = {"before": found.baseline.run, "after": found.verdict.run}
    return _objection(found, "regression", reason, "compare {before} {after}", **figures, **runs)


def _objection(
    found: Admission, cause: str, reason: str, command: str, **more: object
) -> Admission:
    values = {"name": found.version.name, "suite": found.gate.suite if found.gate else "", **more}
    quoted = {key: shlex.quote(str(value)) for key, value in values.items()}
    next_command = f"markscheme {command.format(**quoted)}"
    return attrs.evolve(
        found, cause=cause, reason=reason.format(**values), next_command=next_command
    )
