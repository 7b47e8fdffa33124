"""An answer's claims: its sentences, but for those that plainly state nothing.

No model picks them, so none can be overlooked, and the same answer always has the same ones.
"""

import re
from collections.abc import Iterable

import markscheme as ms

from .._language.text import sentences, tidy

_BRACKETS = re.compile(r" ?\[\^?([^\[\]\n]{1,200})\](?!\()")
_TITLE = re.compile(r"^#+ [^\W\d]+(?: [^\W\d]+)?[ \t\r]*$", re.MULTILINE)
_UNSPACED_END = re.compile(r"(?<=[。！？])")
# Each must be the whole sentence, so that no claim can ride along with it.
_COURTESY = re.compile(
    r"(?:hi|hello|sure|certainly|of course|ok|okay|sorry|(?:good|great) question"
    r"|thank(?:s| you)(?: for (?:asking|your question|reaching out))?|you're welcome"
    r"|(?:I )?hope (?:this|that) helps|(?:I'm |I am )?(?:happy|glad) to help|have a \w+ day"
    r"|(?:please )?let me know if you (?:have|need) (?:any(?:thing)?)? ?"
    r"(?:other|more|further|else)? ?(?:questions|help)?"
    r"|here(?:'s| is) what I found|(?:sources?|references?))\W*",
    re.IGNORECASE,
)
# These say nothing alone, and belong to what follows.
_LEAD_IN = re.compile(r"(?:yes|no)\W*|.*:", re.IGNORECASE)


def claims_in(answer: str, source_ids: Iterable[str]) -> list[str]:
    """Return each claim once: repeating a true one must not outweigh a false one."""
    text = _without_citations(_TITLE.sub("", ms.strip_reasoning(answer)), set(source_ids))
    claims, lead = [], ""
    for sentence in filter(_may_state, sentences(tidy(_UNSPACED_END.sub("\n", text)))):
        if not lead and _LEAD_IN.fullmatch(sentence):
            lead = sentence
        else:
            claims.append(f"{lead} {sentence}".lstrip())
            lead = ""
    distinct: dict[str, str] = {}
    for claim in filter(None, (*claims, lead)):
        distinct.setdefault(claim.casefold().rstrip(".!"), claim)
    return list(distinct.values())


def _without_citations(text: str, ids: set[str]) -> str:
    def uncited(found: re.Match[str]) -> str:
        parts = map(str.strip, found[1].split(","))
        is_citation = all(p in ids or (p.isdecimal() and len(p) < 3) for p in parts)
        return "" if is_citation else found[0]

    return _BRACKETS.sub(uncited, text)


def _may_state(sentence: str) -> bool:
    is_question = sentence.endswith(("?", "？"))
    return any(map(str.isalnum, sentence)) and not is_question and not _COURTESY.fullmatch(sentence)
