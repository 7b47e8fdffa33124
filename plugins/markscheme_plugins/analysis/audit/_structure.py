"""Changing what a JSON answer says, so that it is wrong and still JSON."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ._text import with_numbers_changed

_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"(?P<key>\s*:)?|true|false|-?\d[\d.eE+-]*')


def parsed(text: str) -> Any:
    """Return the object or array that the whole text is, fenced or not; otherwise None."""
    try:
        value = json.loads(_unfenced(text))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def with_values_changed(text: str) -> Iterator[list[str]]:
    """For each number among the values, yield the ways of changing it."""
    for token, put in _values(text):
        if token.startswith('"'):
            for changed in with_numbers_changed(json.loads(token)):
                yield [put(json.dumps(string, ensure_ascii=False)) for string in changed]
        elif changed := next(with_numbers_changed(token), []):
            yield [put(number) for number in changed]


def with_flag_flipped(text: str) -> str | None:
    opposites = {"true": "false", "false": "true"}
    return next((put(opposites[token]) for token, put in _values(text) if token in opposites), None)


def with_half_left_out(text: str) -> str | None:
    if (half := _half(parsed(text))) is None:
        return None
    return text.replace(_unfenced(text), json.dumps(half, ensure_ascii=False))


def _half(value: Any) -> Any:
    if not isinstance(value, dict | list) or not value:
        return None
    items = list(value.items() if isinstance(value, dict) else enumerate(value))
    if len(items) > 1:
        items = items[: len(items) // 2]
    elif (inner := _half(items[0][1])) is not None:
        items = [(items[0][0], inner)]
    else:
        return None
    return dict(items) if isinstance(value, dict) else [item for _key, item in items]


def _values(text: str) -> Iterator[tuple[str, Callable[[str], str]]]:
    """Yield each value as written, with a function that gives the text with another there."""
    for found in _TOKEN.finditer(text):

        def put(new: str, start: int = found.start(), end: int = found.end()) -> str:
            return text[:start] + new + text[end:]

        if not found["key"]:
            yield found[0], put


def _unfenced(text: str) -> str:
    return found[1] if (found := _FENCED.fullmatch(text)) else text
