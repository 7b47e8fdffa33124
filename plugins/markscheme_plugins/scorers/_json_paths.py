"""Selecting values by JSONPath (RFC 9535), and comparing them as JSON."""

import functools
import json
from contextvars import ContextVar
from typing import Any

import jsonpath
from jsonpath.function_extensions import ExpressionType, FilterFunction

from markscheme.messages import _

from ._patterns import Stopwatch, compile_pattern

# A compiled path is shared between threads, and its functions take no argument of ours.
_stopwatch: ContextVar[Stopwatch] = ContextVar("stopwatch")


class _TimedSearch(FilterFunction):
    """A filter's `match()` or `search()`. The library's own have no time limit."""

    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, *, whole: bool) -> None:
        self._whole = whole

    def __call__(self, text: object, pattern: object) -> bool:
        if not isinstance(text, str) or not isinstance(pattern, str):
            return False
        return bool(_stopwatch.get().search(compile_pattern(pattern), text, whole=self._whole))


@functools.lru_cache(maxsize=256)
def compile_path(path: str) -> jsonpath.JSONPath:
    """Raises `ValueError` for what is not a path."""
    # The lax syntax reads many a slip as a path that selects nothing.
    environment = jsonpath.JSONPathEnvironment(strict=True)
    environment.function_extensions.update(
        match=_TimedSearch(whole=True), search=_TimedSearch(whole=False)
    )
    hint = _("Write one such as $.order.items[0] or $['order-id'].")
    try:
        compiled = environment.compile(path.strip())
    except (jsonpath.JSONPathError, ValueError, RecursionError) as error:
        message = _("path is not a JSONPath: {error}.").format(error=error.args[0])
        raise ValueError(f"{message} {hint}") from None
    if not isinstance(compiled, jsonpath.JSONPath):
        raise ValueError(_("path must be one JSONPath.") + " " + hint)
    return compiled


def select(path: str, blocks: list[Any]) -> list[list[Any]]:
    """Return what `path` selects in each block where it selects anything."""
    _stopwatch.set(Stopwatch())
    compiled = compile_path(path)
    # The library would parse a text again, and so take "30" for 30.
    documents = (json.dumps(block) if isinstance(block, str) else block for block in blocks)
    return [values for document in documents if (values := compiled.findall(document))]


def equal(left: Any, right: Any) -> bool:
    """Compare as JSON does: 1 is 1.0, and is not true, at any depth."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)
