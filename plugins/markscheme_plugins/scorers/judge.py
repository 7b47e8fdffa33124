"""The `judge` scorer."""

from typing import ClassVar

import attrs

import markscheme as ms

from ._verdict import JudgeSettings, ask_for_verdict

_INSTRUCTIONS = """\
You grade an AI agent's answer. You get the "prompt" that the agent was given, the answer that was \
"expected", and the agent's "answer". Rate how nearly the answer means what was expected. Take the \
expected answer as correct. Wording, length and format don't matter, nor does added detail that \
contradicts nothing.

1: it states all that was expected.
0.8: it states all that matters, and leaves out only a minor detail.
0.5: it leaves out something that matters, or hedges between the expected answer and another.
0: it contradicts what was expected, gets a fact, name or number of it wrong, or doesn't answer."""


@attrs.frozen(kw_only=True)
class Judge(JudgeSettings):
    """A model's rating of how nearly the answer means what was expected."""

    default_threshold: ClassVar[float] = 0.8
    needs_expected: ClassVar[bool] = True

    model: str | None = None

    @property
    def chat_model(self) -> str:
        return self.model or "judge"

    async def score(self, case: ms.Case, answer: ms.Answer, context: ms.Context) -> ms.Score:
        fields = {"prompt": case.prompt, "expected": case.expected, "answer": answer.text}
        return await ask_for_verdict(
            _INSTRUCTIONS, fields, context, model=self.chat_model, options=self
        )


@ms.hookimpl
def markscheme_scorers() -> dict[str, type]:
    return {"judge": Judge}


@ms.hookimpl
def markscheme_settings() -> dict[str, type]:
    return {"judge": JudgeSettings}
