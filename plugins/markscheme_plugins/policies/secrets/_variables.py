"""The environment variables that hold keys, and the ways their values get written."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

import markscheme as ms

# Servers that need no key are given stand-ins such as "x" or "ollama", which are also words.
SHORTEST_KEY = 8
SHORTEST_LISTED = 4

_WELL_KNOWN = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "COHERE_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
    "MARKSCHEME_TOKEN",
    "MISTRAL_API_KEY",
    "NPM_TOKEN",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "SLACK_BOT_TOKEN",
    "STRIPE_SECRET_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
)


def key_variables(config: ms.Config) -> Iterator[str]:
    yield from _WELL_KNOWN
    for options in config.backends.values():
        for option, value in options.items():
            if option.endswith("_env"):
                yield from _names_in(value)


def spellings(name: str, shortest: int) -> set[str]:
    value = os.environ.get(name, "").strip()
    return spellings_of(value) if len(value) >= shortest else set()


def spellings_of(value: str) -> set[str]:
    """The value as it is, inside JSON or a Python repr, and inside a URL."""
    in_json = {json.dumps(value, ensure_ascii=escape)[1:-1] for escape in (True, False)}
    data = os.fsencode(value)
    in_url = {quote(data), quote(data, safe=""), quote_plus(data)}
    return {
        value,
        repr(value)[1:-1],
        *in_json,
        *(form.replace("/", "\\/") for form in in_json),
        *in_url,
        *(re.sub("%..", lambda escape: escape[0].lower(), form) for form in in_url),
    }


def _names_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _names_in(item)
