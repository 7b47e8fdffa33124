"""The `anthropic` backend: Anthropic's Messages protocol, whoever serves it."""

import markscheme as ms


@ms.hookimpl
def markscheme_backends() -> dict[str, type]:
    from ._backend import Anthropic

    return {"anthropic": Anthropic}
