"""A toy that stands in for a model, so that the walk needs no key and no download.

It answers with the line of the agent's instructions that shares the most words with the prompt.
"""

import re

import attrs

import markscheme as ms


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


@attrs.frozen
class Toy:
    async def chat(self, request: ms.ChatRequest) -> ms.ChatReply:
        instructions, prompt = request.messages[0].text, request.messages[-1].text
        line = max(instructions.splitlines(), key=lambda line: len(words(line) & words(prompt)))
        read, written = len(f"{instructions} {prompt}".split()), len(line.split())
        return ms.ChatReply(text=line, usage=ms.Usage(input=read, output=written))


@ms.hookimpl
def markscheme_backends() -> dict[str, type]:
    return {"toy": Toy}
