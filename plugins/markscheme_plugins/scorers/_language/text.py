"""Cutting a prompt, an expected answer and an answer into what the model reads."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

from .words import key_words

# In characters. The model was trained on short texts, and overlooks one sentence among many.
WINDOW = 400
_QUESTION = 240

_MARKUP = re.compile(r"(?<!\w)\*\*|\*\*(?!\w)|`|^[ \t]*(?:[-*•]|#+|\d{1,2}[.)])[ \t]+", re.M)
_ISO_DATE = re.compile(r"(?<![\w-])(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?![\w-])")
_MONTHS = "January February March April May June July August September October November December"
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)(?<!\bMrs\.)(?<!\.[a-z]\.) |\n"
)
_JOINT = re.compile(
    r"; |,? (?:and|or|but|plus|then|as well as) |(?<!\d), |, (?!\d{4}\b)", re.IGNORECASE
)
_RANGE = re.compile(r"\b(between(?: [^\s,;]+){1,3}?) and ", re.IGNORECASE)
_OPENER = re.compile(r"(?:if|when|while|unless|although|once|after|in|on|at|for|to)\b[^,]*, ", re.I)


def tidy(text: str) -> str:
    """Drop Markdown's marks and blank lines, and spell out dates such as 2026-03-05."""
    text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    text = _MARKUP.sub("", text.replace("’", "'").replace("\ufeff", ""))
    text = _ISO_DATE.sub(_spelt_date, text)
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))


def _spelt_date(found: re.Match[str]) -> str:
    return f"{int(found[3])} {_MONTHS.split()[int(found[2]) - 1]} {found[1]}"


def sentences(text: str) -> list[str]:
    """Split tidy text. A sentence longer than a window is cut between words."""
    found = (sentence for sentence in _SENTENCE_END.split(text) if sentence)
    return [piece for sentence in found for piece in textwrap.wrap(sentence, WINDOW)]


def windows(pieces: Iterable[str]) -> list[str]:
    """Pack sentences, in order, into as few windows as hold them."""
    packed: list[str] = []
    for piece in pieces:
        if packed and len(packed[-1]) + len(piece) < WINDOW:
            packed[-1] += (" " if packed[-1][-1] in ".!?:,;" else "; ") + piece
        else:
            packed.append(piece)
    return packed


def question_in(prompt: str) -> str:
    """Return what the prompt asks, which gives "30 days" or "Yes" its sense.

    The rest is left out: a document in the prompt would support the expected answer by itself.
    """
    found = sentences(tidy(prompt[-20 * _QUESTION :]))
    if asked := [sentence for sentence in found if sentence.endswith("?")]:
        return asked[-1] if len(asked[-1]) <= _QUESTION else ""
    if len(found) != 1 or len(found[0]) > _QUESTION:
        return ""
    task = found[0].partition(": ")[0]
    return task if task[-1] in ".!:" else task + "?"


def parts(expected: str) -> list[str]:
    """Return the clauses and list items of the expected answer, each of which must be stated."""
    found = []
    for sentence in sentences(expected):
        opener = _OPENER.match(sentence)
        start = opener.end() if opener else 0
        first, *rest = _JOINT.split(_RANGE.sub("\\1\u00a0and ", sentence[start:]))
        found += [sentence[:start] + first, *rest]
    return [part.replace("\u00a0", " ").strip(" .") for part in found if key_words(part)]
