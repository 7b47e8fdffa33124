"""From a Messages reply to a `ChatReply`. Nothing that is malformed becomes an empty answer."""

import json
from typing import Any

import markscheme as ms
from markscheme.messages import _

from .._endpoint import Unusable
from .._fields import as_table, token_count

_FINISHES = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "pause",
}
# The fields that must be text, in the blocks that are read.
_TEXT_FIELDS = {"text": ("text",), "tool_use": ("id", "name")}


def read_message(data: dict[str, Any]) -> ms.ChatReply:
    blocks, reason = data.get("content"), str(data.get("stop_reason") or "")
    usage, model = read_usage(data), str(data.get("model") or "")
    if reason == "refusal":
        # A classifier broke the reply off, so what came before is no answer.
        return ms.ChatReply(finish="refusal", usage=usage, model=model)
    if reason == "schema_enforcement_failed":
        raise Unusable(_("it doesn't fit the schema that was asked for"))
    if not isinstance(blocks, list) or not all(map(_is_block, blocks)):
        raise Unusable(_("its content is not a list of blocks"))
    written = "".join(block["text"] for block in blocks if block["type"] == "text")
    text = ms.strip_reasoning(written)
    calls = [_tool_call(block) for block in blocks if block["type"] == "tool_use"]
    finish = _FINISHES.get(reason or "end_turn", reason)
    if not (text or calls or finish in ("length", "pause")):
        if written or any("thinking" in block["type"] for block in blocks):
            raise Unusable(_("it holds reasoning and no answer"))
        if not reason or finish != "stop" or any(block["type"] != "text" for block in blocks):
            raise Unusable(_("it has no text"))
    if calls and finish == "stop":
        finish = "tool_calls"
    return ms.ChatReply(text, tool_calls=calls, finish=finish, usage=usage, model=model, raw=blocks)


def _is_block(block: Any) -> bool:
    kind = as_table(block).get("type")
    return isinstance(kind, str) and all(
        isinstance(block.get(field), str) for field in _TEXT_FIELDS.get(kind, ())
    )


def _tool_call(block: dict[str, Any]) -> ms.ToolCall:
    arguments = block.get("input", {})
    try:
        text = json.dumps(arguments, allow_nan=False)
    except ValueError:
        raise Unusable(_("a tool call in it is not JSON")) from None
    # A copy, so that a tool which changes its arguments doesn't change the block that goes back.
    arguments = json.loads(text) if isinstance(arguments, dict) else text
    return ms.ToolCall(block["name"], arguments, id=block["id"])


def read_usage(data: dict[str, Any]) -> ms.Usage | None:
    """Unlike OpenAI's prompt_tokens, input_tokens leaves out what went to or from the cache."""
    counts = as_table(data.get("usage"))
    usage = ms.Usage(
        input=token_count(counts, "input_tokens"),
        output=token_count(counts, "output_tokens"),
        cache_read=token_count(counts, "cache_read_input_tokens"),
        cache_write=token_count(counts, "cache_creation_input_tokens"),
    )
    # No call has a prompt of no tokens: zeros come from a server that doesn't count.
    counted = usage.total > usage.output and counts.get("output_tokens") is not None
    return usage if counted else None
