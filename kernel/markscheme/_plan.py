"""Turning a request to run into jobs, and refusing it before anything is paid for."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Protocol, TypedDict

import attrs

from ._agent import Agent
from ._context import Context
from ._data import as_tuple, fingerprint
from ._errors import (
    EVAL_NOT_FOUND,
    EVAL_NOT_RUNNABLE,
    INVALID_ARGUMENT,
    PLUGIN_FAULTS,
    MarkschemeError,
    Problem,
    describe_error,
)
from ._events import RunStarted
from ._function import function_agent
from ._models import Use, method_of
from ._result import Job
from ._suite import Case, Suite, case_fingerprint
from ._threads import call
from .messages import _, ngettext, suggest
from .protocols import Executor, Recorder

if TYPE_CHECKING:
    from ._kernel import Kernel


class Flag(Protocol):
    def is_set(self) -> bool: ...


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `run`, `arun` and `stream`."""

    agents: Iterable[str | Agent | Callable[..., Any]] | None
    cases: Iterable[str]
    tags: Iterable[str]
    model: str | None
    repeat: int
    concurrency: int | None
    recorders: Iterable[Recorder]
    executor: Executor | None
    stop: Flag | None
    purpose: str
    parent: str | None


@attrs.frozen
class Plan:
    suite: Suite
    cases: Sequence[Case]
    fingerprints: Mapping[str, str]
    agents: Sequence[Agent]
    executor: Executor | None
    start: RunStarted

    def jobs(self) -> Iterator[Job]:
        position = 0
        for case in self.cases:
            identity = self.fingerprints[case.id]
            for agent in self.agents:
                for n in range(1, self.start.repeat + 1):
                    yield Job(
                        self.suite, case, agent, attempt=n, position=position, fingerprint=identity
                    )
                    position += 1

    async def prepare(self, context: Context) -> None:
        """Have every model, runner, scorer and policy confirm that the run can work."""
        kernel = context.kernel
        agents = [agent for agent in self.agents if not agent.problem]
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


def make_plan(kernel: "Kernel", suite: Suite, options: RunOptions) -> Plan:
    _check_options(options)
    if problems := kernel.check(suite):
        text = ngettext("'{name}' has {n} problem.", "'{name}' has {n} problems.", len(problems))
        message = text.format(name=suite.name, n=len(problems))
        raise MarkschemeError(EVAL_NOT_RUNNABLE, message, problems)
    selection = {
        key: chosen
        for key, asked in (("cases", options.get("cases")), ("tags", options.get("tags")))
        if (chosen := as_tuple(asked or ()))
    }
    selected = _select(suite, selection)
    cases = [case for case in selected if not case.skip]
    asked = options.get("agents") or ()
    asked = (asked,) if callable(asked) or isinstance(asked, Agent) else as_tuple(asked)
    try:
        # A run without its masking or its budget could leak or overspend.
        if broken := kernel._registry.failures("filters") or kernel._registry.failures("policies"):
            raise MarkschemeError(EVAL_NOT_RUNNABLE, " ".join(broken))
        agents = _agents(kernel, asked or suite.agents or [kernel.config.agent], options)
        skills = [kernel.skill(name) for name in suite.skills]
        executor = options.get("executor")
        if executor is None and (name := kernel.config.executor):
            unknown = _("There is no executor '{name}'.").format(name=name)
            executor = kernel.offer("executors", name, unknown)
    except PLUGIN_FAULTS as error:
        raise not_runnable(kernel, suite, error) from None
    fingerprints = {case.id: case_fingerprint(suite, case) for case in suite.cases}
    overrides = {"model": options.get("model"), "agents": asked and [a.name for a in agents]}
    start = RunStarted(
        run=secrets.token_hex(8),
        number=1,
        suite=suite.name,
        started=datetime.now(UTC),
        fingerprint=suite_fingerprint(kernel, suite, fingerprints.values()),
        agents={agent.name: _agent_fingerprint(kernel, agent) for agent in agents},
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
    skilled = [attrs.evolve(a, skills=tuple(dict.fromkeys([*a.skills, *skills]))) for a in agents]
    return Plan(attrs.evolve(suite, cases=()), cases, fingerprints, skilled, executor, start)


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


def _check_options(options: RunOptions) -> None:
    for key, value in options.items():
        if key not in (known := RunOptions.__annotations__):
            raise TypeError(f"Unexpected argument '{key}'. {suggest(key, known)}")
        counts = key in ("repeat", "concurrency") and value is not None
        if counts and not (isinstance(value, int) and value >= 1):
            message = _("{key} must be a whole number, 1 or more.").format(key=key)
            raise MarkschemeError(INVALID_ARGUMENT, message)


def _select(suite: Suite, selection: Mapping[str, Sequence[str]]) -> Sequence[Case]:
    known = {case.id for case in suite.cases}
    for wanted in selection.get("cases", ()):
        if wanted not in known:
            message = _("'{name}' has no case '{case}'.").format(name=suite.name, case=wanted)
            raise MarkschemeError(EVAL_NOT_RUNNABLE, f"{message} {suggest(wanted, known)}")
    selected = suite.select(**selection)
    if all(case.skip for case in selected):
        tags = {tag for case in suite.cases for tag in case.tags}
        hints = [suggest(tag, tags) for tag in selection.get("tags", ()) if tag not in tags]
        message = _("No case of '{name}' is selected to run.").format(name=suite.name)
        raise MarkschemeError(EVAL_NOT_RUNNABLE, " ".join([message, *hints[:1]]))
    return selected


def _agents(kernel: "Kernel", asked: Iterable[Any], options: RunOptions) -> list[Agent]:
    agents: dict[str, Agent] = {}
    for wanted in asked:
        agent = _agent(kernel, wanted)
        agent = attrs.evolve(agent, model=options.get("model") or agent.model)
        name, copies = agent.name, 1
        while agents.get(name, agent) != agent:  # two lambdas, say, are two agents
            copies += 1
            name = f"{agent.name}-{copies}"
        agents[name] = agent
    return [attrs.evolve(agent, name=name) for name, agent in agents.items()]


def _agent(kernel: "Kernel", wanted: Any) -> Agent:
    if isinstance(wanted, Agent):
        return wanted
    if callable(wanted):
        return function_agent(wanted)
    try:
        return kernel.agent(wanted)
    except MarkschemeError as error:
        if error.code != EVAL_NOT_FOUND:
            raise
        return Agent(wanted, problem=error.message)


def _agent_fingerprint(kernel: "Kernel", agent: Agent) -> str:
    # The configured default counts, so that changing it is a change to the agents that use it.
    runner = kernel.offers("runners").get(agent.runner)
    if getattr(runner, "calls_model", False):
        agent = attrs.evolve(agent, model=kernel._models.name(agent.model or "default"))
    return agent.fingerprint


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
