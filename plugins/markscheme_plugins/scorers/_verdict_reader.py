"""Telling a judge's own verdict from one that it only repeats. In doubt, there is none."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import markscheme as ms

_END_OF_REASONING = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_SCORE_KEY = re.compile(r'(?<!\\)"score"\s*:')
_CLAIM = re.compile(r"score\W{1,40}?(\d*\.?\d+(?:e[-+]?\d+)?)")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_NOT_LETTERS = re.compile(r"[\W_]+")


def read_verdict(reply: str, quoted: Iterable[str]) -> ms.Score | None:
    """Return the one verdict in `reply` that did not come from the `quoted` texts."""
    data = _Quoted(quoted)
    text = _after_reasoning(reply, data)
    found = [value for value in ms.find_json(text) if isinstance(value, dict) and "score" in value]
    # A score anywhere else is a repeated key, or part of a verdict that a quotation has broken.
    if len(_SCORE_KEY.findall(text)) != len(found) or not all(map(_is_valid, found)):
        return None
    verdicts = [ms.Score(float(v["score"]), (v.get("reason") or "").strip()) for v in found]
    own = [verdict for verdict in verdicts if not data.holds(verdict)]
    if len({verdict.value for verdict in own}) != 1:
        return None
    # Among other words, a score that the data claims may be a quotation that is not to the letter.
    if own[-1].value in data.claims and not _is_json(text):
        return None
    return own[-1]


class _Quoted:
    """What the judge was shown, whatever its spacing, quotes, escapes or letter case."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.text = _unescape("\n".join(texts))
        self.claims = {float(number) for number in _CLAIM.findall(self.text)}

    def holds(self, verdict: ms.Score) -> bool:
        if verdict.value not in self.claims:
            return False
        return _NOT_LETTERS.sub("", _unescape(verdict.reason)) in self._letters

    @cached_property
    def _letters(self) -> str:
        return _NOT_LETTERS.sub("", self.text)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)) if code[1] else " ", text).casefold()


def _after_reasoning(reply: str, data: _Quoted) -> str:
    if _is_json(reply):
        return reply
    text = ms.strip_reasoning(reply)
    # Some chat templates open the reasoning themselves, which leaves only its closing tag. That
    # tag marks nothing if the judge may have copied it from the data.
    if _is_json(text) or _END_OF_REASONING.search(data.text):
        return text
    return _END_OF_REASONING.split(text)[-1]


def _is_json(text: str) -> bool:
    """Whether the text is one JSON value, fenced or not."""
    try:
        json.loads(text.strip().strip("`").removeprefix("json"))
    except (ValueError, RecursionError):
        return False
    return True


def _is_valid(verdict: dict[str, Any]) -> bool:
    score, reason = verdict["score"], verdict.get("reason")
    return type(score) in (int, float) and 0 <= score <= 1 and isinstance(reason, str | None)
