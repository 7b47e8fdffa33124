"""A model that gives the line of its instructions most like the prompt, and a kind judge."""

import re

import attrs

import markscheme as ms


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


@attrs.frozen
class Toy:
    async def chat(self, request: ms.ChatRequest) -> ms.ChatReply:
        instructions, prompt = request.messages[0].text, request.messages[-1].text
        if request.model == "judge":
            text = '{"reason": "It agrees.", "score": 0.9}'
        elif prompt == "Break down.":
            raise ms.AttemptError("server", "The toy broke down.")
        else:
            text = max(instructions.splitlines(), key=lambda line: len(words(line) & words(prompt)))
        return ms.ChatReply(text, usage=ms.Usage(input=30, output=10))


@ms.hookimpl
def markscheme_backends() -> dict[str, type]:
    return {"toy": Toy}
