"""The backend's options, and its calls."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal
from urllib.parse import urlsplit

import attrs

import markscheme as ms
from markscheme.messages import _
from markscheme_plugins._plumbing.http import host_of

from .._endpoint import Endpoint
from .._options import check_headers, check_url, check_variable, join_url, read_key
from ._replies import read_chat, read_embeddings
from ._requests import chat_body

_OPENAI_URL = "https://api.openai.com/v1"
_PATHS = {"chat": "/chat/completions", "embed": "/embeddings"}
_OWN_FIELDS = ("model", "messages", "stream")
# Domains, with their vendors' IDs in genai-prices.
_VENDORS = {
    "api.openai.com": "openai",
    "openai.azure.com": "azure",
    "cognitiveservices.azure.com": "azure",
    "services.ai.azure.com": "azure",
    "generativelanguage.googleapis.com": "google",
    "openrouter.ai": "openrouter",
    "api.anthropic.com": "anthropic",
    "api.cerebras.ai": "cerebras",
    "api.deepseek.com": "deepseek",
    "api.fireworks.ai": "fireworks",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral",
    "api.together.xyz": "together",
    "api.x.ai": "x-ai",
}
# Few enough for every vendor's limits on the texts and tokens of one request.
_TEXTS_PER_REQUEST = 32
# Prose has about four characters a token. Below some thousands of them, no server drops any.
_MOST_CHARACTERS_PER_TOKEN = 8
_SHORTEST_CUT_INPUT = 8000


@attrs.frozen(kw_only=True)
class OpenAI:
    """Reaches OpenAI, or with `base_url` any server that speaks its protocol."""

    base_url: str | None = None
    api_key_env: str | None = None
    headers: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    headers_env: Mapping[str, str] = attrs.field(factory=dict)
    query: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    timeout_seconds: float = attrs.field(default=240.0, validator=attrs.validators.gt(0))
    extra_body: Mapping[str, Any] = attrs.field(factory=dict)
    _url: str = attrs.field(init=False, repr=False)
    vendor: str | None = attrs.field()

    @_url.default
    def _choose_url(self) -> str:
        if self.base_url is None:
            url, source = os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL, "OPENAI_BASE_URL"
        else:
            url, source = self.base_url, "base_url"
        check_url(url.strip(), source)
        return url.strip()

    @vendor.default
    def _vendor_of_host(self) -> str | None:
        host = f".{urlsplit(self._url).hostname}"
        return next(
            (name for domain, name in _VENDORS.items() if host.endswith(f".{domain}")), None
        )

    def __attrs_post_init__(self) -> None:
        if self.api_key_env is not None:
            check_variable(self.api_key_env, "api_key_env")
        for variable in self.headers_env.values():
            check_variable(variable, "headers_env")
        check_headers(self.headers, "headers")
        check_headers(self.headers_env, "headers_env")
        for field in _OWN_FIELDS:
            if field in self.extra_body:
                raise ValueError(_("extra_body can't set '{field}'").format(field=field))

    async def prepare(self, model: str, use: str, context: ms.Context) -> None:
        await self._endpoint(use, context)

    async def chat(self, request: ms.ChatRequest, context: ms.Context) -> ms.ChatReply:
        endpoint = await self._endpoint("chat", context)
        # OpenAI's reasoning models refuse the old name, and many other servers know no other.
        usual = "max_completion_tokens" if self.vendor in ("openai", "azure") else "max_tokens"
        body = chat_body(request, self.extra_body, self.max_tokens_field or usual)
        reply = await endpoint.post(body, read_chat, context)
        texts = [message.text for message in request.messages]
        await _warn_if_cut(texts, reply.usage, endpoint, context)
        return reply

    async def embed(self, request: ms.EmbedRequest, context: ms.Context) -> ms.EmbedReply:
        endpoint = await self._endpoint("embed", context)
        vectors: list[Sequence[float]] = []
        usage: ms.Usage | None = ms.Usage()
        for start in range(0, len(request.texts), _TEXTS_PER_REQUEST):
            texts = request.texts[start : start + _TEXTS_PER_REQUEST]
            body = {"model": request.model, "input": texts}
            reply = await endpoint.post(body, partial(read_embeddings, len(texts)), context)
            await _warn_if_cut(texts, reply.usage, endpoint, context)
            vectors += reply.vectors
            usage = usage + reply.usage if usage and reply.usage else None
        return ms.EmbedReply(vectors, usage=usage)

    async def _endpoint(self, use: str, context: ms.Context) -> Endpoint:
        """Read the keys once a run, so that a long-lived kernel sees one that was changed."""
        return await context.once((OpenAI, id(self), use), partial(self._make_endpoint, use))

    async def _make_endpoint(self, use: str) -> Endpoint:
        # OPENAI_API_KEY must not follow a base_url to someone else's server.
        bearer = self.api_key_env or ("OPENAI_API_KEY" if self.base_url is None else None)
        variables = filter(None, (bearer, *self.headers_env.values()))
        keys = {variable: read_key(variable, host_of(self._url)) for variable in variables}
        headers = {"authorization": f"Bearer {keys[bearer]}"} if bearer else {}
        headers |= {name.lower(): value.strip() for name, value in self.headers.items()}
        headers |= {name.lower(): keys[variable] for name, variable in self.headers_env.items()}
        url = join_url(self._url, _PATHS[use], self.query)
        return Endpoint(url, headers, keys, self.timeout_seconds)


async def _warn_if_cut(
    texts: Sequence[str], usage: ms.Usage | None, endpoint: Endpoint, context: ms.Context
) -> None:
    """Ollama drops what doesn't fit its context, and only its count of tokens shows it."""
    characters = sum(map(len, texts))
    if characters < _SHORTEST_CUT_INPUT or usage is None:
        return
    tokens = usage.total - usage.output
    if 0 < tokens < characters / _MOST_CHARACTERS_PER_TOKEN:
        message = _(
            "{host} counted only {tokens:,} tokens in {characters:,} characters, so it may have "
            "dropped some. Raise the server's context size (OLLAMA_CONTEXT_LENGTH for Ollama)."
        ).format(host=endpoint.host, tokens=tokens, characters=characters)
        await context.once((_warn_if_cut, endpoint.host), partial(context.notify, message))
