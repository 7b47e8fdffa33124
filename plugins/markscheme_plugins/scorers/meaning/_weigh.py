"""From the model's readings to a value and its reason."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from markscheme.messages import _

from ._claims import Claim
from ._finding import Finding
from ._nli import Pair, Relation

Readings = Mapping[Pair, Relation]

PASS_MARK = 0.8
_LIKELY = 0.5
_CERTAIN = 0.9


class Signals(NamedTuple):
    """Each is from 0 to 1."""

    entailed: float
    contradicted: float
    converse_entailed: float
    converse_contradicted: float
    recall: float
    recall_if_brief: float


# tests/benchmarks/fit_meaning.py prints these. Their sum with the bias is 0 at the pass mark.
WEIGHTS = Signals(3.0, -0.5, 1.5, -2.0, 0.5, 1.5)
BIAS = -1.5


def signals(claim: Claim, readings: Readings) -> Signals:
    best, converse = max(readings[pair] for pair in claim.support), readings[claim.converse]
    return Signals(*best, *converse, claim.recall, claim.recall * claim.is_brief)


def weigh(claims: list[Claim], readings: Readings) -> Finding:
    """Return the finding that counts most against the answer."""
    findings = (f for c in claims for f in (*faults(c, readings), _support(c, readings)))
    return min(findings, key=lambda finding: finding.value)


def faults(claim: Claim, readings: Readings) -> Iterator[Finding]:
    """Yield what fails an answer, however well the rest of it agrees."""
    for sentence, pair in claim.objections.items():
        if (contradiction := readings[pair].contradiction) > _CERTAIN:
            reason = _('The answer contradicts the expected one: "{text}"')
            yield Finding(1 - contradiction, reason, sentence)
    for part, pairs in claim.doubtful_parts.items():
        if (entailment := max(readings[pair].entailment for pair in pairs)) < _LIKELY:
            yield Finding(entailment, _('The answer does not state "{text}".'), part)


def _support(claim: Claim, readings: Readings) -> Finding:
    found = signals(claim, readings)
    margin = BIAS + sum(weight * signal for weight, signal in zip(WEIGHTS, found, strict=True))
    value = PASS_MARK / (PASS_MARK + (1 - PASS_MARK) * math.exp(-margin))
    if value >= PASS_MARK:
        return Finding(value, _("The answer states what was expected."))
    if max(readings[pair].contradiction for pair in claim.support[:1]) > _LIKELY:
        return Finding(value, _('The answer contradicts "{text}".'), claim.text.rstrip("."))
    return Finding(value, _('The answer does not state "{text}".'), claim.text.rstrip("."))
