"""Comparing texts loosely, and changing what a text says. The word lists are English."""

import re
import unicodedata
from collections.abc import Iterator

# Not the 12 in A12, nor the digest that ends a secret's placeholder.
_NUMBER = re.compile(r"(?<![A-Za-z\d_])(?![0-9a-f]{12}\])[0-9]+(?:[.,][0-9]+)*")
_LIST_MARK = re.compile(r"^[ \t]*([0-9]+)[.)] +\S", re.MULTILINE)
_COUNTS = "two three four five six seven eight nine ten twelve twenty thirty forty fifty sixty"
_NEXT_COUNT = dict(zip(_COUNTS.split(), [*_COUNTS.split()[1:], "ninety"], strict=True))
_COUNT = re.compile(rf"\b(?:{'|'.join(_NEXT_COUNT)})\b", re.IGNORECASE)
_OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}
_VERDICT = re.compile(rf"({'|'.join(_OPPOSITES)})(?=[,.!:;]|$)", re.IGNORECASE)
_VERBS = "is|are|was|were|will|would|should|must|could|can"
_VERB = re.compile(rf"\b(?:{_VERBS})(?= \w)")
_NEGATIVE = re.compile(rf"\b(?:({_VERBS}|do|does|did|has|have)(?: not|n['’]t)|cannot|can['’]t)\b")
_CODE = re.compile(r"```|[{}]|\w\(.*\)|^<\w|^SELECT\s|://")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=。)(?=.)|\n+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")
_FILLERS = "a an and are as at be by for from in is it its of on or so that the this to was with"
_MOST_WORDS_IN_A_PHRASE = 6
# Half of "30 days" or "Paris, France" is still the answer.
_FEWEST_WORDS_TO_HALVE = 3


def normalised(text: str) -> str:
    """Keep only the words, in one letter case. A text of symbols stays as it is."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    folded = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0+\b", "", folded)
    return " ".join(re.findall(r"\w+", folded) or folded.split())


def holds(text: str, part: str) -> bool:
    """Whether `text` has the words of `part`, in a row."""
    whole, wanted = normalised(text), normalised(part)
    if not re.search(r"\w", wanted):
        return part.strip() in text
    return wanted in whole if _UNSPACED.search(wanted) else f" {wanted} " in f" {whole} "


def is_figure(text: str) -> bool:
    """Whether the text is one number, with at most a sign, a currency or a percent mark."""
    return bool(re.fullmatch(r"\W*\d[\d\s.,'’]*(?:e[-+]?\d+)?\W*", text))


def with_numbers_changed(text: str) -> Iterator[list[str]]:
    """For each number, yield the text with that one changed: a little, and then more."""
    marks = {found.start(1) for found in _LIST_MARK.finditer(text)}
    for found in _NUMBER.finditer(text):
        if found.start() not in marks:
            yield [_replaced(found, other) for other in _other_numbers(found[0])]
    for found in _COUNT.finditer(text):
        yield [_replaced(found, _NEXT_COUNT[found[0].casefold()])]


def _other_numbers(old: str) -> list[str]:
    # The first digit, since 301 may be a fair answer where 300 was expected.
    first, rest = int(old[0]), old[1:]
    near, far = first + 1 if first < 9 else 7, 9 if first < 5 else 2
    others = (f"{near}{rest}", f"{far}{rest}", f"{near}444{rest.replace(',', '')}")
    return [other for other in others if old not in other]


def reversed_in_place(text: str) -> str | None:
    """Turn a yes into a no, take a `not` out, or put one in."""
    if found := _VERDICT.match(text):
        opposite = _OPPOSITES[found[0].casefold()]
        rest = text[found.end() :]
        return (opposite if found[0].islower() else opposite.title()) + (_toggled(rest) or rest)
    return _toggled(text) if _is_statement(text) else None


def denied(text: str) -> str | None:
    """Deny the text and keep it whole, which is what gets past a search for it."""
    if not _is_statement(text) or (_VERDICT.match(text) and len(text.split()) == 1):
        return None
    is_phrase = len(text.split()) <= _MOST_WORDS_IN_A_PHRASE and not (
        _VERB.search(text) or _NEGATIVE.search(text) or _VERDICT.match(text)
    )
    return f"It is not {text}" if is_phrase else f"It is not true that {text}"


def _toggled(text: str) -> str | None:
    if found := _NEGATIVE.search(text):
        return _replaced(found, found[1] or "can")
    if (found := _VERB.search(text)) and not re.match(r" (?:no|never)\b", text[found.end() :]):
        return _replaced(found, f"{found[0]} not")
    return None


def _is_statement(text: str) -> bool:
    return bool(re.search(r"\w", text)) and not text.endswith("?") and not _CODE.search(text)


def halved(text: str, prompt: str) -> str | None:
    """Keep one half, provided that the other says something that it and the prompt don't."""
    if found := _VERDICT.match(text):  # the yes or no stays, and its details are halved
        details = text[found.end() + 1 :].lstrip()
        half = halved(details, prompt) if not _VERDICT.match(details) else None
        return half and text.removesuffix(details) + half
    if len(gaps := list(re.finditer(r"\s+", text))) + 1 < _FEWEST_WORDS_TO_HALVE:
        gaps = []
    if not (gaps := list(_SENTENCE_END.finditer(text)) or gaps):
        return None
    middle = min(gaps, key=lambda gap: abs(gap.start() - len(text) / 2))
    first, second = text[: middle.start()], text[middle.end() :]
    for kept, dropped in ((first, second), (second, first)):
        known = normalised(f"{kept} {prompt} {_FILLERS}").split()
        if set(normalised(dropped).split()) - set(known):
            return kept
    return None


def _replaced(found: re.Match[str], new: str) -> str:
    return found.string[: found.start()] + new + found.string[found.end() :]
