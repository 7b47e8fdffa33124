"""Which of the numbers in an answer it puts forward."""

import itertools
import re
from collections.abc import Sequence

import markscheme as ms

from ._numbers import CURRENCIES, Number, numbers_in, unit_named

_CITATION = re.compile(
    r"\[\^?\d{1,3}(?: ?[,;–-] ?\d{1,3}){0,20}\](?:\([^\s()]{1,500}\))?|【\d[^【】\n]{0,100}】"
)
_BRACKETED_ANSWER = re.compile(r"(\A\s*(?=\S+\s*\Z)|\banswer(?: is|:) )\[(\d+)\]", re.IGNORECASE)
_LIST_MARKER = re.compile(
    r"^[ \t>#*_]{0,12}(?:Step (\d{1,3})[.:]|\(?(\d{1,3})[.)])[*_]{0,2}[ \t]+(?=\S)", re.MULTILINE
)
_STATED = re.compile(
    r"(?:\banswer[*_\"]*(?: is\b[*_]*:?|:)[*_]*|^####(?= *[-−$]?[\d,.]+\s*$)|\\boxed\{)\s*(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_HOW_MANY = re.compile(r"\bhow many (\w+)", re.IGNORECASE)
_HEDGE = re.compile(
    r"\b(?:or|maybe|perhaps|possibly|alternatively|could|might)\b[^.!?\n]{0,40}\Z", re.IGNORECASE
)
_SEPARATOR = re.compile(r"(?:[\s,;/|*•–—-]|\band\b|\bto\b)*+", re.IGNORECASE)


def mentioned(answer: str) -> list[Number]:
    """Return every number of an answer, in order, but for citations and list markers."""
    return numbers_in(_prose(answer))


def put_forward(answer: str, prompt: str, unit: str, pick: str | None) -> list[list[Number]]:
    """Return the ways to read an answer. Each has numbers that must all be right.

    `unit` is the expected number's. Only `any` gives more than one reading.
    """
    text = _prose(answer)
    if not (found := numbers_in(stated := "\n".join(_STATED.findall(text)))):
        found = numbers_in(stated := text)
    if len(set(found)) < 2:
        return [found[:1]] if found else []
    groups = _alternatives(found, stated)
    if pick:
        return {"first": groups[:1], "last": groups[-1:], "any": groups}[pick]
    given = set(numbers_in(prompt))
    groups = [new for group in groups if (new := [n for n in group if n not in given])] or groups
    if not unit and (asked := _HOW_MANY.search(prompt)):
        unit = unit_named(asked[1])
    return [_settled(groups, {unit} if unit else CURRENCIES)]


def _prose(answer: str) -> str:
    last = 0

    def unmarked(marker: re.Match[str]) -> str:
        # A list counts from 1, which tells it from "42. That is the total."
        nonlocal last
        if (place := int(marker[1] or marker[2])) not in (1, last + 1):
            return marker[0]
        last = place
        return ""

    text = _BRACKETED_ANSWER.sub(r"\1\2", ms.strip_reasoning(answer).replace("{,}", ","))
    return _LIST_MARKER.sub(unmarked, _CITATION.sub(" ", text))


def _alternatives(found: Sequence[Number], text: str) -> list[list[Number]]:
    """Group the numbers that are offered side by side, as in `41 or 42` and `40, 41, 42`."""
    groups = [[found[0]]]
    for before, number in itertools.pairwise(found):
        between = text[before.end : number.start]
        alike = before.unit == number.unit or not (before.unit and number.unit)
        if _HEDGE.search(between) or (alike and _SEPARATOR.fullmatch(between)):
            groups[-1].append(number)
        else:
            groups.append([number])
    return groups


def _settled(groups: Sequence[Sequence[Number]], units: set[str]) -> list[Number]:
    """Where some numbers have a wanted unit, set aside those that plainly count something else."""
    if any(number.unit in units for group in groups for number in group):
        groups = [
            group
            for group in groups
            if any(number.unit in units for number in group) or not group[-1].unit
        ]
    return [number for group in groups for number in group]
