"""DEMO backend. It is no model: it only lets a new workspace run with no key and no download."""

import re
import zlib
from typing import ClassVar

import attrs

import markscheme as ms


@attrs.frozen
class Demo:
    free: ClassVar[bool] = True

    async def chat(self, request: ms.ChatRequest) -> ms.ChatReply:
        """Reply with the line of the instructions that shares the most words with the prompt."""
        asked = set(words(request.messages[-1].text))
        instructions = "\n".join(m.text for m in request.messages if m.role == "system")
        facts = instructions.splitlines()[1:]
        best = max(facts, key=lambda fact: len(asked.intersection(words(fact))), default="")
        return ms.ChatReply(best)

    async def embed(self, request: ms.EmbedRequest) -> ms.EmbedReply:
        """Count words, so that texts with the same words come out near each other."""
        vectors = [[0.0] * 512 for _ in request.texts]
        for text, vector in zip(request.texts, vectors, strict=True):
            for word in words(text) or [text]:
                vector[zlib.crc32(word.encode()) % len(vector)] += 1
        return ms.EmbedReply(vectors)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@ms.hookimpl
def markscheme_backends() -> dict[str, type]:
    return {"demo": Demo}
