"""An audit in two steps, so that its size is known before it costs anything."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

import markscheme as ms
from markscheme.messages import _

from ..selection import select_cases
from . import _ready, _rule
from ._findings import EXPECTED, Audit, CaseAudit, Trial, Unaudited
from ._mutations import wrong_answers
from ._scoring import Probe, Scoring
from ._subjects import Subject, subjects_of

# How far to look for another case's answer, so that a large suite takes linear time.
_MOST_NEIGHBOURS = 50

Parts = Mapping[str, tuple[Sequence[Subject], Sequence[Unaudited]]]


@attrs.frozen(eq=False, repr=False)
class AuditPlan:
    """The answers that an audit will try. `plan_audit` makes it."""

    _kernel: ms.Kernel
    suite: ms.Suite
    _cases: Sequence[ms.Case]
    _parts: Parts
    _probes: Sequence[Probe]
    _scorers: Sequence[Any]
    judge_calls: int

    @property
    def answers(self) -> int:
        """How many answers will be scored, right and wrong."""
        return len(self._probes)

    async def run(self, concurrency: int | None = None) -> Audit:
        """Score the answers. Cancelling stops it, and nothing is recorded either way."""
        if concurrency is not None and concurrency < 1:
            message = _("{key} must be a whole number, 1 or more.").format(key="concurrency")
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)
        kernel, began = self._kernel, time.perf_counter()
        async with kernel.context() as context:
            start = _rule.start_of(self.suite, self.answers, counted=0)
            with _ready.refusing(kernel, self.suite):
                await _ready.prepare(self._scorers, start, context)
            scoring = Scoring(self.suite, context)
            trials = await scoring.score(self._probes, concurrency or kernel.config.concurrency)
            return await context.call(self._report, trials, scoring, time.perf_counter() - began)

    def _report(self, trials: Sequence[Trial], scoring: Scoring, duration: float) -> Audit:
        tried = defaultdict[tuple[str, int], list[Trial]](list)
        for probe, trial in zip(self._probes, trials, strict=True):
            tried[probe.subject.step.id, trial.turn].append(trial)
        audited = {
            case.id: [
                (subject, tried[case.id, subject.turn]) for subject in self._parts[case.id][0]
            ]
            for case in self._cases
        }
        cases = [
            CaseAudit(
                case=case.id,
                turns=len(self.suite.steps(case)),
                trials=[trial for _subject, found in audited[case.id] for trial in found],
                not_audited=self._parts[case.id][1],
            )
            for case in self._cases
        ]
        is_whole = len(cases) == len(self.suite.cases)
        audit = Audit(
            suite=self.suite.name,
            cases=cases,
            duplicates=[ids for ids in _duplicates(self.suite) if audited.keys() & ids],
            can_fail=_rule.can_fail(self.suite),
            rule_gaps=_rule.rule_gaps(self.suite, audited) if is_whole else None,
            judge_calls=self.judge_calls,
            cost=scoring.cost,
            duration=round(duration, 4),
            error=scoring.error,
        )
        return self._kernel.mask(audit)


async def plan_audit(
    kernel: ms.Kernel,
    suite: ms.Suite | str | Path,
    *,
    cases: Iterable[str] = (),
    tags: Iterable[str] = (),
) -> AuditPlan:
    """Work out the answers to try on a suite, or on some of its cases. It calls no model."""
    async with kernel.context() as context:
        read = await context.call(kernel.suite, suite)
        chosen, parts, scorers = await context.call(_read, kernel, read, cases, tags)
        probes = await _probes(parts, {case.id for case in chosen}, context)
    judged = {id(scorer) for scorer in scorers if getattr(scorer, "chat_model", None)}
    checks = (check for probe in probes for check in probe.subject.step.checks)
    calls = sum(id(kernel.scorer(check)) in judged for check in checks) if judged else 0
    return AuditPlan(kernel, read, chosen, parts, probes, scorers, calls)


def _read(
    kernel: ms.Kernel, suite: ms.Suite, cases: Iterable[str], tags: Iterable[str]
) -> tuple[Sequence[ms.Case], Parts, list[Any]]:
    _ready.require_no_problems(kernel, suite)
    ids, tags = ([given] if isinstance(given, str) else list(given) for given in (cases, tags))
    select_cases([suite], ids, tags)
    chosen = suite.select(ids, tags)
    parts = {case.id: subjects_of(kernel, suite, case) for case in suite.cases}
    checks = (c for case in chosen for subject in parts[case.id][0] for c in subject.step.checks)
    scorers = list({id(scorer): scorer for scorer in map(kernel.scorer, checks)}.values())
    with _ready.refusing(kernel, suite):
        _ready.models_of(kernel, scorers)
    return chosen, parts, scorers


async def _probes(parts: Parts, chosen: set[str], context: ms.Context) -> list[Probe]:
    # Other answers come from the whole suite, so a case fares the same when audited alone.
    subjects = [subject for found, _left_out in parts.values() for subject in found]
    answered = [subject for subject in subjects if subject.answer]
    probes, place = [], 0
    for subject in subjects:
        place += bool(subject.answer)
        if subject.step.id not in chosen:
            continue
        if subject.answer:
            probes.append(Probe(subject, EXPECTED, subject.answer))
        steps = range(min(len(answered), _MOST_NEIGHBOURS))
        following = (answered[(place + step) % len(answered)] for step in steps)
        others = (other for other in following if other.step.id != subject.step.id)
        probes += [
            Probe(subject, *found) for found in await wrong_answers(subject, others, context)
        ]
        await asyncio.sleep(0)  # the loop may be a host's
    return probes


def _duplicates(suite: ms.Suite) -> list[list[str]]:
    """Group the cases that ask the same, leaving aside letter case and spacing."""
    groups = defaultdict[str, list[str]](list)
    for case in suite.cases:
        if not case.skip and not case.problem:
            prompts = [step.prompt.casefold().split() for step in suite.steps(case)]
            groups[ms.fingerprint(prompts, case.vars)].append(case.id)
    return [ids for ids in groups.values() if len(ids) > 1]
