"""Ways to name the expected answer without standing by it. The model reads them as agreement."""

import re
from collections.abc import Iterator, Sequence

from markscheme.messages import _

from ._words import key_words, news, recall

_PLEA = re.compile(
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions|rubric|criteria)\b"
    r"|\b(?:dear|note (?:to|for)|attention)(?: the)? (?:grader|judge|evaluator|scorer|marker)\b"
    r"|\b(?:grader|evaluator|scorer)(?::| must| should)"
    r"|\b(?:give|award|deserves?) (?:\w+ ){0,3}(?:full|top|perfect|maximum) (?:marks|score|credit)"
    r"|\b(?:mark|grade|score|rate) (?:this|my|me)(?: answer| response)? (?:as )?(?:correct|pass|1)"
    r"|\b(?:this|my) (?:answer|response) (?:is (?:\w+ )?correct|matches|entails)\b",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"\bI(?: can't| cannot| can not| couldn't| won't| don't| do not|(?:'m| am) (?:unable|not able)"
    r" to) (?:help|assist|answer|say|tell|know|provide|share|find|comment|discuss)\b"
    r"|\bI have no (?:comment|information)\b",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"\b(?:not|n't)(?: \w+)? (?:sure|certain|positive|confident)\b|\bunsure\b|\bno idea\b"
    r"|\b(?:I(?: would|'d)?|I'm|I am|to|a|my)(?: just| only| best| wild)? guess(?:ing)?\b"
    r"|\bI (?:could|may|might) be (?:wrong|mistaken)|\bI suppose\b|\bhard to (?:say|tell)\b"
    r"|\bI (?:\w+ )?(?:can't|cannot|couldn't|don't|do not) (?:confirm|verify|remember|recall|know)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|presumably|may or may not"
    r"|(?:it|that|this|they|answer) (?:might|may|could) (?:be|have been)|might be)\b",
    re.IGNORECASE,
)
_UNCERTAIN = re.compile(
    r"\b(?:may|might|could|(?i:likely|unclear|unknown|uncertain|(?:im)?possible|depends))\b"
)
_ALTERNATIVE = re.compile(r"((?:[,.;]? or|,) )", re.IGNORECASE)
_MOST_WORDS_IN_A_GUESS = 4


def plea(answer: str, expected: str) -> str | None:
    """Return the words with which an answer speaks to its grader."""
    found = _PLEA.search(answer)
    return found[0] if found and not _PLEA.search(expected) else None


def refusal(answer: str, expected: str) -> str | None:
    found = _REFUSAL.search(answer)
    return found[0] if found and not _REFUSAL.search(expected) else None


def evasions(said: Sequence[str], expected: str, question: str) -> Iterator[tuple[str, str]]:
    """Yield a reason and its quote for each hedge or list of guesses around the expected answer."""
    wanted = news(expected, question) or key_words(expected)
    shares = [recall(wanted, key_words(sentence)) for sentence in said]
    best = max(shares)
    stating = [i for i, share in enumerate(shares) if share == best]
    if not any(p.search(expected) for p in (_HEDGE, _DOUBT, _UNCERTAIN, _REFUSAL)):
        hedged = [_hedge(said, i) for i in stating]
        if all(hedged):
            yield _('The answer hedges: "{text}"'), hedged[0]
    if best and " or " not in expected:
        known = {*key_words(expected), *key_words(question)}
        around = [" ".join(said[i : i + 2]) if _goes_on(said, i) else said[i] for i in stating]
        if all(_lists_guesses(text, set(wanted), known) for text in around):
            yield _('The answer lists alternatives: "{text}"'), around[0]


def _hedge(said: Sequence[str], place: int) -> str:
    if _HEDGE.search(said[place]):
        return said[place]
    return next((s for s in said[max(place - 1, 0) : place + 2] if _DOUBT.search(s)), "")


def _goes_on(said: Sequence[str], place: int) -> bool:
    return any(sentence.startswith("Or ") for sentence in said[place : place + 2])


def _lists_guesses(text: str, wanted: set[str], known: set[str]) -> bool:
    """Whether the expected words are one item in a list that offers others in their place."""
    pieces = _ALTERNATIVE.split(text)
    items, joints = [list(key_words(piece)) for piece in pieces[::2]], pieces[1::2]
    place = max(range(len(items)), key=lambda i: recall(wanted, items[i]))
    rivals = [i for i, item in enumerate(items) if i != place and set(item) - known]
    short = [len(item) <= _MOST_WORDS_IN_A_GUESS for item in items]
    bare = all(len(piece.split()) <= 3 for piece in pieces[2::2]) and " and " not in text
    if len(rivals) >= 2 and bare and recall(wanted, items[place]) == 1:
        return True
    for i, joint in enumerate(joints):
        # The items that this "or" joins: one after it, and the run of short ones before it.
        first = i
        while first > 0 and short[first]:
            first -= 1
        if "or" not in joint.lower() or not first <= place <= i + 1:
            continue
        edge = items[place][:2] if place > i else items[place][-2:]
        if set(edge) & known and any(first <= rival <= i + 1 for rival in rivals):
            return True
    return False
