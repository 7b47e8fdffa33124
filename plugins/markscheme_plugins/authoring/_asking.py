"""Asking a model for JSON, outside any run."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import attrs

import markscheme as ms
from markscheme.messages import _, excerpt

T = TypeVar("T")

# Roomy, because a reasoning model's hidden thoughts count against it.
_MAX_TOKENS = 8192
_REMINDER = "\n\nAn earlier reply could not be used. Keep strictly to that form, and be brief."
_OPENING = re.compile(r'[{\[]\s*["{]')
_STRING_OR_SLIP = re.compile(r'"(?:[^"\\]|\\.)*+"?|(NaN|-?Infinity)|(,)(?=\s*+[\]}])', re.DOTALL)
_ESCAPES = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})


@attrs.frozen
class Asked(Generic[T]):
    """What was read from the reply, or None and the `problem`. Every try counts in the cost."""

    value: T | None
    problem: str
    usage: ms.Usage
    cost: float | None


def strict_object(properties: Mapping[str, Any]) -> dict[str, Any]:
    """Return the schema of an object with just these keys, as vendors' strict modes want it."""
    fixed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **fixed}


async def ask_for_json(
    kernel: ms.Kernel,
    instructions: str,
    facts: Mapping[str, Any],
    *,
    schema: Mapping[str, Any],
    read: Callable[[list[Any]], T | None],
    model: str = "draft",
    unusable: str = "",
    parse_float: Callable[[str], Any] = float,
) -> Asked[T]:
    """Send `facts` as quoted data, masked, and ask once more if the reply is unusable.

    `read` gets the JSON values in a reply, unmasked, and returns None if it can't use them. Not
    every server enforces a schema, so `instructions` should give the shape too. A failed call is a
    `problem`; only a fault in the configuration is raised. `unusable` words the problem of two
    unusable replies, with `{reply}` for the last.
    """
    # Masked first: a secret that JSON has escaped may no longer be recognised.
    quoted = json.dumps(kernel.mask(facts), ensure_ascii=False, indent=1)
    # An escaped "<" can't be taken for a chat template's own marker, and a lone surrogate can't
    # be sent any other way.
    quoted = quoted.replace("<|", "\\u003c|").encode(errors="backslashreplace").decode()
    settings = {"max_tokens": _MAX_TOKENS}
    async with kernel.context() as context:
        for told in (instructions, instructions + _REMINDER):
            messages = [ms.Message("system", told), ms.Message("user", quoted)]
            request = ms.ChatRequest(messages, model=model, schema=schema, settings=settings)
            try:
                reply = await _chat(request, context)
            except ms.AttemptError as error:
                return Asked(None, kernel.mask(error.message), context.usage, context.cost)
            value = None if reply.finish == "length" else _read_reply(reply.text, read, parse_float)
            if value is not None:
                return Asked(value, "", context.usage, context.cost)
        return Asked(None, _why_unusable(reply, kernel, unusable), context.usage, context.cost)


def field_of(value: Any, *names: str) -> Any:
    """Return what an object holds under the first of `names` that has a value, or None.

    A name is lower-case letters alone, so it matches `Expected output` and `expectedOutput` alike.
    """
    pairs = value.items() if isinstance(value, dict) else ()
    given = {re.sub(r"[\s_-]", "", key.lower()): held for key, held in pairs}
    found = (given[name] for name in names if given.get(name) not in (None, [], {}))
    return min(found, key=lambda held: held == "", default=None)  # an empty text comes last


def plain_text(text: str) -> str:
    """No file can hold half of a character, and not every format a carriage return."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


async def _chat(request: ms.ChatRequest, context: ms.Context) -> ms.ChatReply:
    """Outside a run, nothing else sets a deadline or words a backend's own exception."""
    seconds = context.kernel.config.limits.attempt_seconds
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await context.chat(request)
    except (ms.AttemptError, ms.MarkschemeError):
        raise
    except Exception as error:
        if not deadline.expired():
            raise ms.AttemptError("backend", ms.describe_error(error)) from None
        message = _("The model gave no reply in {seconds:g} s. Raise limits.attempt_seconds.")
        raise ms.AttemptError("timeout", message.format(seconds=seconds)) from None


def _read_reply(
    text: str, read: Callable[[list[Any]], T | None], parse_float: Callable[[str], Any]
) -> T | None:
    """A NaN, a last comma or a raw line break in a string shouldn't cost the whole reply."""
    value = read(ms.find_json(text, parse_float=parse_float))
    if value is None and (opening := _OPENING.search(text := ms.strip_reasoning(text))):
        mended = _STRING_OR_SLIP.sub(_mended, text[opening.start() :])
        return read(ms.find_json(mended, parse_float=parse_float))
    return value


def _mended(found: re.Match[str]) -> str:
    return "null" if found[1] else "" if found[2] else found[0].translate(_ESCAPES)


def _why_unusable(reply: ms.ChatReply, kernel: ms.Kernel, unusable: str) -> str:
    if reply.finish == "length":
        message = _(
            "The model was asked twice, and its reply was cut off, by the cap of {cap} tokens or "
            "the end of its context. Ask for less at once, or choose another model."
        )
        return message.format(cap=_MAX_TOKENS)
    said = excerpt(kernel.mask(reply.refusal or reply.text).strip(), 500)
    message = unusable or _(
        "The model was asked twice, and gave no usable reply. It said: '{reply}'"
    )
    return message.format(reply=said)
