"""What to ask the model about each stretch of the expected answer."""

import re

import attrs

import markscheme as ms
from markscheme.messages import _

from . import _text
from ._nli import Pair
from ._screen import Texts
from ._words import key_words, news, recall

_MOST_PAIRS = 200
# A part with this share of its key words in the answer was not left out.
_PRESENT = 0.6
# The model calls unrelated sentences contradictions, so one must share this much of the topic.
_ON_TOPIC = 0.6
_SECOND_THOUGHT = re.compile(
    r"^(?:actually|wait|in fact|in reality)\b|\bcorrection[:,]|\bI was (?:wrong|mistaken)\b"
    r"|\b(?:scratch that|on second thoughts?|my mistake|I take that back)\b"
    r"|\b(?:that|this|which|the above)(?: is|'s| was) (?:not true|false|wrong|incorrect)\b",
    re.IGNORECASE,
)


@attrs.frozen
class Claim:
    """One window of the expected answer. Each mapping is keyed by the text that a reason quotes."""

    text: str
    is_brief: bool
    recall: float
    support: list[Pair]
    converse: Pair
    doubtful_parts: dict[str, list[Pair]]
    objections: dict[str, Pair]

    @property
    def pairs(self) -> list[Pair]:
        parts = (pair for pairs in self.doubtful_parts.values() for pair in pairs)
        return [*self.support, self.converse, *parts, *self.objections.values()]


def claims_of(texts: Texts) -> list[Claim]:
    said = {sentence: set(key_words(sentence)) for sentence in texts.said}
    claims, count = [], 0
    for text in _text.windows(_text.sentences(texts.expected)):
        claims.append(_claim(text, texts.question, said))
        if (count := count + len(set(claims[-1].pairs))) > _MOST_PAIRS:
            message = _(
                "The texts have more than {limit} pairs of passages to compare. "
                "Shorten the expected answer, or use another scorer."
            )
            raise ms.AttemptError("limit", message.format(limit=_MOST_PAIRS))
    return claims


def _claim(text: str, question: str, said: dict[str, set[str]]) -> Claim:
    def pair(premise: str, hypothesis: str) -> Pair:
        return Pair(f"{question} {premise}".strip(), f"{question} {hypothesis}".strip())

    def wanted(part: str) -> dict[str, str]:
        return news(part, question) or key_words(part)

    given, words, parts = set[str]().union(*said.values()), wanted(text), _text.parts(text)
    closest = _closest(said, set(key_words(text)))
    passages = list(dict.fromkeys([closest, *_text.windows(said)]))
    doubtful = [p for p in parts if len(parts) > 1 and recall(wanted(p), given) < _PRESENT]
    return Claim(
        text=text,
        is_brief=len(text.split()) <= 5,
        recall=recall(words, given),
        support=[pair(passage, text) for passage in passages],
        converse=pair(text, closest),
        doubtful_parts={part: [pair(passage, part) for passage in passages] for part in doubtful},
        objections={s: pair(s, text) for s in _may_object(said, text, question)},
    )


def _closest(said: dict[str, set[str]], words: set[str]) -> str:
    """Gather one window of the sentences most like a claim, which may be spread over several."""
    chosen: set[str] = set()
    room = _text.WINDOW
    for sentence in sorted(said, key=lambda sentence: -recall(words, said[sentence])):
        if len(sentence) <= room:
            chosen.add(sentence)
            room -= len(sentence) + 1
    return _text.windows(sentence for sentence in said if sentence in chosen)[0]


def _may_object(said: dict[str, set[str]], text: str, question: str) -> list[str]:
    """Return the sentences that return to a claim's topic. In a window, they'd be overlooked."""
    own = {stem for stem in key_words(text) if stem.isalpha()}
    topics = [own | set(key_words(question)), *([own] if len(own) > 2 else [])]
    on_topic = [s for s in said if any(recall(topic, said[s]) >= _ON_TOPIC for topic in topics)]
    afterthoughts = [sentence for sentence in list(said)[1:] if _SECOND_THOUGHT.search(sentence)]
    words = key_words(text)
    stating = max(said, key=lambda sentence: recall(words, said[sentence]))
    if len(on_topic) < 2:
        on_topic = [sentence for sentence in on_topic if sentence != stating]
    return on_topic + afterthoughts if len(said) > 1 else []
