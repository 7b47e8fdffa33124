"""From a server's JSON to a reply. Nothing that is missing or malformed becomes an empty answer."""

import json
import math
import os
from typing import Any

import markscheme as ms
from markscheme.messages import _

from .._endpoint import Failed, Unusable
from .._fields import as_table, token_count

# With these, the finish itself tells the caller why there may be no text.
_EXPLAINED = ("length", "content_filter")


def read_chat(data: dict[str, Any]) -> ms.ChatReply:
    choices = data.get("choices")
    if not isinstance(choices, list) or not choices or not isinstance(choice := choices[0], dict):
        raise Unusable(_("it has no choices"))
    finish = str(choice.get("finish_reason") or "stop")
    if choice.get("error") or finish in ("error", "abort"):
        raise Failed(choice.get("error") or _("The model failed part of the way through."))
    message = as_table(choice.get("message"))
    content, refusal = _content(message.get("content")), str(message.get("refusal") or "")
    text = ms.strip_reasoning(content or "")
    calls = _raw_calls(message)
    if not (text or calls or refusal or finish in _EXPLAINED):
        if content or message.get("reasoning") or message.get("reasoning_content"):
            raise Unusable(_("it holds reasoning and no answer"))
        if content is None or choice.get("finish_reason") != "stop":
            raise Unusable(_("it has no text"))
    if finish in ("stop", "function_call"):
        finish = "tool_calls" if calls else "refusal" if refusal else "stop"
    # Servers send fields as null or [] that they refuse to be sent.
    raw = {key: value for key, value in message.items() if value and key != "function_call"}
    raw |= {"role": "assistant", "content": message.get("content") or (None if calls else "")}
    if calls:
        raw["tool_calls"] = calls
    return ms.ChatReply(
        text,
        tool_calls=[_tool_call(call) for call in calls],
        finish=finish,
        refusal=refusal,
        usage=read_usage(data),
        model=str(data.get("model") or ""),
        raw=raw,
    )


def read_embeddings(count: int, data: dict[str, Any]) -> ms.EmbedReply:
    items = data.get("data")
    if not isinstance(items, list) or len(items) != count:
        raise Unusable(_("it doesn't have one vector for each text"))
    # The order of the list is not promised, and Gemini leaves an index of 0 out.
    by_index = {
        str(item.get("index", position)): item.get("embedding")
        for position, item in enumerate(map(as_table, items))
    }
    vectors: list[Any] = [by_index.get(str(index)) for index in range(count)]
    if not all(map(_is_vector, vectors)) or len(set(map(len, vectors))) > 1:
        raise Unusable(_("its vectors are not lists of numbers of one length"))
    return ms.EmbedReply(vectors, usage=read_usage(data, chat=False))


def _is_vector(value: Any) -> bool:
    try:
        return isinstance(value, list) and bool(value) and math.isfinite(sum(value))
    except (TypeError, OverflowError):
        return False


def _content(content: Any) -> str | None:
    if content is None or isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise Unusable(_("its content is not text"))
    parts = [part for part in map(as_table, content) if part.get("type") == "text"]
    texts: list[Any] = [part.get("text") for part in parts]
    return "".join(texts) if texts and all(isinstance(text, str) for text in texts) else None


def _raw_calls(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the calls as the server wrote them, each with an ID for its result to refer to."""
    calls = message.get("tool_calls") or []
    if not calls and (legacy := message.get("function_call")):
        calls = [{"type": "function", "function": legacy}]
    if not isinstance(calls, list) or not all(map(_names_a_tool, calls)):
        raise Unusable(_("a tool call in it names no tool"))
    return [{**call, "id": str(call.get("id") or f"call_{os.urandom(6).hex()}")} for call in calls]


def _names_a_tool(call: Any) -> bool:
    return isinstance(as_table(as_table(call).get("function")).get("name"), str)


def _tool_call(call: dict[str, Any]) -> ms.ToolCall:
    arguments = call["function"].get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    try:
        parsed = json.loads(text, parse_constant=int)  # int() refuses NaN and Infinity
    except (ValueError, RecursionError):
        parsed = None
    arguments = parsed if isinstance(parsed, dict) else text
    return ms.ToolCall(call["function"]["name"], arguments, id=call["id"])


def read_usage(data: dict[str, Any], *, chat: bool = True) -> ms.Usage | None:
    usage = as_table(data.get("usage"))
    prompt, total = token_count(usage, "prompt_tokens"), token_count(usage, "total_tokens")
    # Gemini's thinking can be in the total and not in completion_tokens.
    output = max(token_count(usage, "completion_tokens"), total - prompt)
    output_given = total or usage.get("completion_tokens") is not None
    # No call has a prompt of no tokens: zeros come from a server that doesn't count.
    if not prompt or (chat and not output_given):
        return None
    details = as_table(usage.get("prompt_tokens_details"))
    read = min(token_count(details, "cached_tokens"), prompt)
    written = min(token_count(details, "cache_write_tokens"), prompt - read)
    fresh = prompt - read - written
    return ms.Usage(input=fresh, output=output, cache_read=read, cache_write=written)
