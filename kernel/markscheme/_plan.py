"""Turning a request to run into jobs, and refusing it before anything is paid for."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import product
from typing import TYPE_CHECKING, Any

import attrs

from ._agent import Agent
from ._answer import Answer
from ._context import Context
from ._data import as_tuple, fingerprint
from ._errors import EVAL_NOT_RUNNABLE, PLUGIN_FAULTS, MarkschemeError, Problem, describe_error
from ._events import RunStarted
from ._models import Use, method_of
from ._request import (
    RunOptions,
    agent_fingerprint,
    normalise,
    on_models,
    select_agents,
    select_cases,
)
from ._result import Job, Result
from ._resume import Earlier, original_options
from ._suite import Case, Suite, case_fingerprint
from ._threads import call
from .messages import _, ngettext
from .protocols import Executor

if TYPE_CHECKING:
    from ._kernel import Kernel


@attrs.frozen(kw_only=True)
class Plan:
    suite: Suite
    cases: Sequence[Case]
    fingerprints: Mapping[str, str]
    agents: Sequence[Agent]
    executor: Executor | None
    start: RunStarted
    answers: Callable[[Job], Sequence[Answer]] | None
    earlier: Earlier | None

    def jobs(self) -> Iterator[Job]:
        attempts, done = range(1, self.start.repeat + 1), self.earlier.done if self.earlier else ()
        for position, (case, agent, n) in enumerate(product(self.cases, self.agents, attempts)):
            if (case.id, agent.name, n) not in done:
                identity = self.fingerprints[case.id]
                job = Job(
                    self.suite, case, agent, attempt=n, position=position, fingerprint=identity
                )
                yield attrs.evolve(job, answers=self.answers(job)) if self.answers else job

    def carried_results(self) -> Iterator[Result]:
        """What a resumed run had scored, placed in today's order of the cases."""
        places = {case.id: number for number, case in enumerate(self.cases)}
        each = len(self.agents) * self.start.repeat
        for result in self.earlier.run.results if self.earlier and self.earlier.done else ():
            if result.status != "error":
                position = places[result.case] * each + result.position % each
                yield attrs.evolve(result, position=position)

    async def prepare(self, context: Context) -> None:
        """Have every model, runner, scorer and policy confirm that the run can work."""
        kernel = context.kernel
        agents = [agent for agent in self.agents if not agent.problem and not self.answers]
        try:
            runners = [(kernel.runner(agent), agent) for agent in agents]
            scorers = _scorers(kernel, self.suite, self.cases)
            needed = _models_of(scorers)
            for runner, agent in runners:
                if getattr(runner, "calls_model", False):
                    needed[agent.model or "default", "chat"] = None
            models = [(kernel._models.find(reference), use) for reference, use in needed]
            calls = list(dict.fromkeys(model.planned(use) for model, use in models))
            for policy in kernel.offers("policies").values():
                await _call_optional(policy, "before_run", self.start, calls, context)
            if self.executor:  # the rest is readied where the attempts run
                await _call_optional(self.executor, "prepare", agents, context)
                return
            for runner, agent in runners:
                await _call_optional(runner, "prepare", agent, context)
            for model, use in models:
                method_of(model, use)
                await _call_optional(model.backend, "prepare", model.id, use, context)
            for scorer in scorers:
                await _call_optional(scorer, "prepare", context)
        except PLUGIN_FAULTS as error:
            raise not_runnable(kernel, self.suite, error) from None


def make_plan(kernel: "Kernel", suite: Suite, asked: RunOptions) -> Plan:
    options = normalise(asked)
    if resumed := options.get("resume"):
        options = original_options(resumed, options)
    if problems := kernel.check(suite):
        text = ngettext("'{name}' has {n} problem.", "'{name}' has {n} problems.", len(problems))
        message = text.format(name=suite.name, n=len(problems))
        raise MarkschemeError(EVAL_NOT_RUNNABLE, message, problems)
    selection: dict[str, Any] = {key: options[key] for key in ("cases", "tags") if key in options}
    selected = select_cases(suite, selection)
    cases = [case for case in selected if not case.skip]
    fingerprints = {case.id: case_fingerprint(suite, case) for case in suite.cases}
    models = as_tuple(options.get("model", ()))
    try:
        # A run without its masking or its budget could leak or overspend.
        if broken := kernel._registry.failures("filters") or kernel._registry.failures("policies"):
            raise MarkschemeError(EVAL_NOT_RUNNABLE, " ".join(broken))
        named = select_agents(
            kernel, options.get("agents") or suite.agents or [kernel.config.agent]
        )
        agents = on_models(kernel, named, models)
        hashes = {
            a.name: "" if "answers" in options else agent_fingerprint(kernel, a) for a in agents
        }
        skills = [kernel.skill(name) for name in suite.skills]
        executor = options.get("executor")
        if executor is None and (name := kernel.config.executor):
            unknown = _("There is no executor '{name}'.").format(name=name)
            executor = kernel.offer("executors", name, unknown)
    except PLUGIN_FAULTS as error:
        raise not_runnable(kernel, suite, error) from None
    overrides = {
        "agents": "agents" in options and [agent.name for agent in named],
        "model": models[0] if len(models) == 1 else list(models),
    }
    start = RunStarted(
        run=secrets.token_hex(8),
        number=1,
        suite=suite.name,
        started=datetime.now(UTC),
        fingerprint=suite_fingerprint(kernel, suite, fingerprints.values()),
        agents=hashes,
        cases=len(cases),
        counted=sum(case.scope == "fail" for case in cases),
        skipped=len(selected) - len(cases),
        repeat=options.get("repeat", 1),
        pass_rule=suite.pass_rule,
        selection=selection,
        overrides={key: value for key, value in overrides.items() if value},
        purpose=options.get("purpose", "eval"),
        parent=options.get("parent"),
        file=kernel.relative(suite.path) if suite.path else None,
    )
    if earlier := resumed and Earlier.of(resumed, start, fingerprints):
        began, carried = earlier.run.start, len(earlier.done)
        start = attrs.evolve(start, run=began.run, started=began.started, carried=carried)
    return Plan(
        suite=attrs.evolve(suite, cases=()),
        cases=cases,
        fingerprints=fingerprints,
        agents=[attrs.evolve(a, skills=tuple(dict.fromkeys([*a.skills, *skills]))) for a in agents],
        executor=executor,
        start=start,
        answers=options.get("answers"),
        earlier=earlier,
    )


def suite_fingerprint(kernel: "Kernel", suite: Suite, cases: Iterable[str]) -> str:
    skills = [(name, kernel.skill(name).text) for name in suite.skills]
    scorers = _scorers(kernel, suite, suite.cases)
    judges = sorted(kernel._models.name(reference) or "" for reference, _use in _models_of(scorers))
    keys = {key for scorer in scorers for key in getattr(scorer, "reads_settings", ())}
    settings = {key: data for key, data in kernel.config.sections.items() if key in keys}
    rest = (suite.pass_rule, sorted(suite.allow), suite.settings, float(suite.timeout_seconds))
    return fingerprint(sorted(cases), skills, judges, settings, *rest)


def not_runnable(kernel: "Kernel", suite: Suite, error: BaseException) -> MarkschemeError:
    problems: Sequence[Problem] = ()
    reason = describe_error(error)
    if isinstance(error, MarkschemeError):
        reason, problems = error.message, error.problems
    message = _("'{name}' can't run. {reason}").format(name=suite.name, reason=reason)
    return MarkschemeError(EVAL_NOT_RUNNABLE, kernel.mask(message), kernel.mask(problems))


def _scorers(kernel: "Kernel", suite: Suite, cases: Iterable[Case]) -> list[Any]:
    runnable = (case for case in cases if not case.skip and not case.problem)
    checks = (check for case in runnable for step in suite.steps(case) for check in step.checks)
    return list({id(scorer): scorer for scorer in map(kernel.scorer, checks)}.values())


def _models_of(scorers: Iterable[Any]) -> dict[tuple[str, Use], None]:
    uses: dict[str, Use] = {"chat_model": "chat", "embedding_model": "embed"}
    return {
        (reference, use): None
        for scorer in scorers
        for attribute, use in uses.items()
        if (reference := getattr(scorer, attribute, None))
    }


async def _call_optional(owner: object, method: str, *arguments: Any) -> None:
    if hasattr(owner, method):
        await call(getattr(owner, method), *arguments)
