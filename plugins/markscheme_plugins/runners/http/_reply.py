"""From a reply to an answer. Nothing that is missing or malformed becomes an empty one."""

import json
import re
from collections.abc import Mapping
from typing import Any

import markscheme as ms
from markscheme.messages import _

from ..._plumbing.http import Reply
from ..._plumbing.spelt_json import as_text
from .._unusable import BadOption
from ._reported import read_source, read_tool_call, read_usage

PATH_KEYS = ("answer", "sources", "tool_calls", "usage", "revision")

_WILDCARD_OR_FILTER = re.compile(r"\.?\[\s*([*?])|\.\*")


class JsonPath:
    """The path that an agent's file gives under `key`."""

    def __init__(self, key: str, written: str) -> None:
        from ..._plumbing.json_paths import compile_path

        self._key, self._written = key, written.strip()
        try:
            compile_path(self._written, key)
        except ValueError as error:
            raise BadOption(str(error)) from None

    def one(self, data: Any) -> Any:
        """Return what the path selects; several values come as a list."""
        found = _select(self._written, data)
        if all(value is None for value in found):
            raise self.unfit(_("selects null") if found else _("selects nothing"))
        return found[0] if len(found) == 1 else found

    def many(self, data: Any) -> list[Any]:
        """Return the items of a list that the path selects, or else each value that it does."""
        try:
            found = self.one(data)
        except ms.AttemptError:
            if self._ranges_over_nothing(data):
                return []
            raise
        return found if isinstance(found, list) else [found]

    def unfit(self, reason: str) -> ms.AttemptError:
        message = _("In the agent's reply, {key}: {path} {reason}.")
        message = message.format(key=self._key, path=self._written, reason=reason)
        return ms.AttemptError("protocol", message)

    def _ranges_over_nothing(self, data: Any) -> bool:
        """Tell a list that is there, and is empty or all filtered out, from a wrong path."""
        if not (step := _WILDCARD_OR_FILTER.search(self._written)) or isinstance(data, str):
            return False
        lists = _select(self._written[: step.start()].rstrip("."), data)
        return any(isinstance(found, list) and (not found or step[1] == "?") for found in lists)


def _select(path: str, data: Any) -> list[Any]:
    from ..._plumbing.json_paths import select

    return select(path, [data])[0]


def read_answer(reply: Reply, paths: Mapping[str, JsonPath]) -> ms.Answer:
    if not reply.body.strip():
        raise ms.AttemptError("protocol", _("The agent's reply has no body."))
    if not paths:
        return ms.Answer(text_of(reply))
    try:
        data = json.loads(reply.body)
    except (ValueError, RecursionError):
        message = _("The agent's reply is not JSON, so no path can be read from it.")
        raise ms.AttemptError("protocol", message) from None
    text = as_text(paths["answer"].one(data)) if "answer" in paths else text_of(reply)
    extras: dict[str, Any] = {}
    if path := paths.get("sources"):
        extras["sources"] = sources = [read_source(item) for item in path.many(data)]
        if None in sources:
            raise path.unfit(_("selects a source with no id or text"))
    if path := paths.get("tool_calls"):
        extras["tool_calls"] = calls = [read_tool_call(item) for item in path.many(data)]
        if None in calls:
            raise path.unfit(_("selects a tool call with no name"))
    if path := paths.get("usage"):
        extras["usage"] = usage = read_usage(path.one(data))
        if usage is None:
            raise path.unfit(_("selects no token counts in OpenAI's or Anthropic's names"))
    if path := paths.get("revision"):
        extras["metadata"] = {"revision": as_text(path.one(data))}
    return ms.Answer(text, **extras)


def text_of(reply: Reply) -> str:
    """Return the body in the character set that the reply names, or else as UTF-8."""
    import httpx

    headers = [(b"content-type", reply.headers.get("content-type", "").encode())]
    return httpx.Response(reply.status, headers=headers, content=reply.body).text
