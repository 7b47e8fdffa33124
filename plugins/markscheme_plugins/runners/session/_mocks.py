"""Tools that give canned replies, and the guard that keeps mocks from being ignored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import markscheme as ms
from markscheme.messages import _

from ..._plumbing.mocks import KEY, BadMock, Canned, read_mocks
from ._tool import Tool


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


async def mocked_names(context: ms.Context, cases: Sequence[ms.Case] = ()) -> frozenset[str]:
    """Return every name that the run mocks. The guard asks first, and it has the cases."""

    async def find() -> frozenset[str]:
        return _find_names(context, cases)

    return await context.once(mocked_names, find)


def _find_names(context: ms.Context, cases: Sequence[ms.Case]) -> frozenset[str]:
    if (suite := context.suite) is None:
        return frozenset()
    file = context.kernel.relative(suite.path) if suite.path else None
    written = [(suite.settings.get(KEY), file, suite.lines.get(KEY), "")]
    written += [(c.metadata[KEY], c.file or file, c.line, c.id) for c in cases if KEY in c.metadata]
    names, problems = set[str](), []
    for mocks, file, line, case in written:
        try:
            names.update(read_mocks(mocks))
        except BadMock as error:
            message = f"{case}: {error}" if case and not line else str(error)
            problems.append(ms.Problem(message, file=file, line=line, case=case or None, field=KEY))
    if problems:
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, _("A mock is malformed."), problems)
    return frozenset(names)


class MockGuard:
    """Refuses a run whose mocks are malformed, or whose agent would call its real tools."""

    async def check_plan(
        self, cases: Sequence[ms.Case], agents: Sequence[ms.Agent], context: ms.Context
    ) -> None:
        for agent in agents if await mocked_names(context, cases) else ():
            if agent.function or agent.runner != "session":
                message = _(
                    "The agent '{name}' uses the {runner} runner. Only the session runner can "
                    "apply mock_tools, so this agent would call its real tools. "
                    "Run it on a suite without mocks."
                )
                text = message.format(name=agent.name, runner=agent.runner)
                raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, text)
