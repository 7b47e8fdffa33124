"""The runner, whose fields are the keys that an agent's file may add."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any, ClassVar

import attrs
from attrs.validators import ge, gt, le, lt, optional

import markscheme as ms
from markscheme.protocols import Send

from .._unusable import BadOption, checking
from ._built_in import BUILT_IN
from ._conversation import Conversation
from ._toolbox import Toolbox


def _tool_names(written: Iterable[str] | str | None) -> tuple[str, ...]:
    if written is None:
        return tuple(BUILT_IN)
    text = written if isinstance(written, str) else ",".join(written)
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _setting(*bounds: Any) -> Any:
    return attrs.field(default=None, validator=optional(list(bounds)))


@attrs.frozen(kw_only=True)
class Session:
    """Each attempt is a fresh conversation, in which nobody is there to approve anything."""

    calls_model: ClassVar[bool] = True

    tools: Sequence[str] | None = attrs.field(default=None, converter=_tool_names)
    temperature: float | None = _setting(ge(0), lt(float("inf")))
    top_p: float | None = _setting(ge(0), le(1))
    top_k: int | None = None
    frequency_penalty: float | None = _setting(ge(-2), le(2))
    presence_penalty: float | None = _setting(ge(-2), le(2))
    max_tokens: int | None = _setting(gt(0))
    seed: int | None = None
    stop: Sequence[str] | None = None
    reasoning_effort: str | None = None

    async def prepare(self, agent: ms.Agent, context: ms.Context) -> None:
        with checking("tools", agent, context.kernel):
            try:
                await self._toolbox(context)
            except ms.MarkschemeError as error:
                raise BadOption(error.message) from None

    @asynccontextmanager
    async def start(
        self, agent: ms.Agent, case: ms.Case, context: ms.Context
    ) -> AsyncIterator[Send]:
        conversation = Conversation(agent, self._settings, await self._toolbox(context), context)
        try:
            yield conversation.send
        except ms.AttemptError as error:
            # Caught out here, and not in `send`, to include the agent's own deadline.
            error.answer = conversation.unfinished()
            raise

    @cached_property
    def _settings(self) -> dict[str, Any]:
        # Only what the user set: many models refuse even the usual value of a setting.
        return {key: value for key, value in ms.to_data(self).items() if key != "tools"}

    async def _toolbox(self, context: ms.Context) -> Toolbox:
        async def build() -> Toolbox:
            return Toolbox(self.tools or (), context.kernel)

        return await context.once((Toolbox, self.tools), build)
