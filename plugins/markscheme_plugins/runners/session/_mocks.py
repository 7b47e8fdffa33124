"""Tools that give canned replies, and the guard that keeps mocks from being ignored."""

import contextlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import attrs

import markscheme as ms
from markscheme.messages import _

from ..._plumbing.mocks import KEY, BadMock, Canned, read_mocks
from ._tool import Tool

# The key, or a data set that may hold it. Other suites are not worth reading a second time.
_MAY_MOCK = re.compile(rb"mock.?tools|\.(?:jsonl?|ya?ml|[ct]sv)\b", re.IGNORECASE)


class MockTool:
    """It lives for one attempt, so each starts from the first reply. It never calls `real`."""

    def __init__(self, replies: Sequence[Canned], real: Tool | None) -> None:
        self._replies, self._calls = replies, Counter[int]()
        description = next((r.description for r in replies if r.description), None)
        self.description: str = description or (real.description if real else "")
        parameters = next((r.parameters for r in replies if r.parameters), None)
        named: dict[str, Any] = {name: {} for reply in replies for name in reply.when}
        self.parameters: Mapping[str, Any] = parameters or (
            real.parameters if real else {"type": "object", "properties": named}
        )

    async def call(self, arguments: Mapping[str, Any], context: ms.Context) -> str:
        fitting = [reply for reply in self._replies if _fits(reply.when, arguments)]
        if not fitting:
            return "Error: There is no result for these arguments."
        when = next((reply.when for reply in fitting if reply.when), {})
        series = [reply for reply in fitting if reply.when == when]
        self._calls[id(series[0])] += 1
        return series[min(self._calls[id(series[0])], len(series)) - 1].text


def _fits(when: Mapping[str, Any], arguments: Mapping[str, Any]) -> bool:
    return all(arguments.get(name) == value for name, value in when.items())


async def mocked_names(context: ms.Context) -> frozenset[str]:
    """Return every name that the run is known to mock, or raise if a mock is malformed.

    The kernel shows plugins no case before its attempt, so cases are read from the suite's file.
    """
    return await context.once(mocked_names, partial(_find_names, context))


def _find_names(context: ms.Context) -> frozenset[str]:
    if (suite := context.suite) is None:
        return frozenset()
    file = context.kernel.relative(suite.path) if suite.path else None
    written = [(suite.settings.get(KEY), file, suite.lines.get(KEY))]
    if suite.path and suite.path.is_file() and _MAY_MOCK.search(suite.path.read_bytes()):
        selection = context.start.selection if context.start else {}
        cases = context.kernel.suite(suite.path).select(**selection)
        written += [(c.metadata.get(KEY), c.file or file, c.line) for c in cases if not c.skip]
    names, problems = set[str](), []
    for mocks, file, line in written:
        try:
            names.update(read_mocks(mocks))
        except BadMock as error:
            problems.append(ms.Problem(str(error), file=file, line=line, field=KEY))
    if problems:
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, _("A mock is malformed."), problems)
    return frozenset(names)


@attrs.define
class _Promise:
    kept: bool = False


async def _promise(context: ms.Context) -> _Promise:
    return await context.resource(
        _Promise, lambda: contextlib.nullcontext(_Promise()), per="attempt"
    )


async def honour_mocks(context: ms.Context) -> None:
    """Tell the guard that this attempt's runner applies the mocks."""
    if await mocked_names(context):
        (await _promise(context)).kept = True


class MockGuard:
    """As a policy it refuses a run up front, but can look agents up only by name.

    As a filter it stops the prompt to any other agent, such as a function, that has its own tools.
    """

    async def before_run(self, start: ms.RunStarted, calls: object, context: ms.Context) -> None:
        if await mocked_names(context):
            # With no fingerprint, an agent's stored answers are scored, and it calls nothing.
            for name in filter(start.agents.get, start.agents):
                if (runner := await context.call(_runner_of, name, context.kernel)) != "session":
                    message = _("The agent '{name}' uses the {runner} runner.")
                    text = f"{message.format(name=name, runner=runner)} {_unmockable()}"
                    raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, text)

    async def screen(self, text: str, stage: str, context: ms.Context) -> ms.Filtered:
        if stage == "prompt" and await mocked_names(context) and not (await _promise(context)).kept:
            raise ms.AttemptError("config", _unmockable())
        return ms.Filtered(text)


def _runner_of(name: str, kernel: ms.Kernel) -> str:
    try:
        return kernel.agent(name).runner
    except ms.MarkschemeError:  # left to the filter
        return "session"


def _unmockable() -> str:
    return _(
        "Only the session runner can apply mock_tools, so this agent would call its real tools. "
        "Run it on a suite without mocks."
    )
