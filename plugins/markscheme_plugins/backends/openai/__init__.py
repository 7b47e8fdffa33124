"""The `openai` backend: OpenAI's chat and embeddings protocol, whoever serves it."""

import markscheme as ms


@ms.hookimpl
def markscheme_backends() -> dict[str, type]:
    from ._backend import OpenAI

    return {"openai": OpenAI}
