"""The statistics of verdicts against labels."""

import math
from collections import Counter
from collections.abc import Iterable

import attrs

import markscheme as ms

Interval = tuple[float, float]


@attrs.frozen(kw_only=True)
class Confusion:
    """The answers labelled `correct` and `wrong`, and how many of each were misjudged."""

    correct: int
    wrong: int
    false_fails: int
    false_passes: int

    @classmethod
    def of(cls, verdicts: Iterable[tuple[bool, bool]]) -> "Confusion":
        """Count pairs of a label and whether the scorer agreed with it."""
        counts = Counter(verdicts)
        return cls(
            correct=counts[True, True] + counts[True, False],
            wrong=counts[False, True] + counts[False, False],
            false_fails=counts[True, False],
            false_passes=counts[False, False],
        )

    @property
    def false_pass_rate(self) -> float | None:
        return self.false_passes / self.wrong if self.wrong else None

    @property
    def false_fail_rate(self) -> float | None:
        return self.false_fails / self.correct if self.correct else None

    @property
    def false_pass_interval(self) -> Interval | None:
        return ms.wilson_interval(self.false_passes, self.wrong) if self.wrong else None

    @property
    def false_fail_interval(self) -> Interval | None:
        return ms.wilson_interval(self.false_fails, self.correct) if self.correct else None

    @property
    def balanced_accuracy(self) -> float | None:
        if not (pairs := self.correct * self.wrong):
            return None
        # Whole numbers until one last division, so that exactly 90% is never just under 0.9.
        missed = self.false_fails * self.wrong + self.false_passes * self.correct
        return (2 * pairs - missed) / (2 * pairs)

    @property
    def balanced_accuracy_interval(self) -> Interval | None:
        """Newcombe's square-and-add of the two rates' Wilson intervals."""
        if (accuracy := self.balanced_accuracy) is None:
            return None
        below, above = [], []
        for missed, total in ((self.false_passes, self.wrong), (self.false_fails, self.correct)):
            low, high = ms.wilson_interval(missed, total)
            below.append(high - missed / total)
            above.append(missed / total - low)
        low, high = accuracy - math.hypot(*below) / 2, accuracy + math.hypot(*above) / 2
        return max(0.0, low), min(1.0, high)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. With one class it is 0 or undefined whatever the scorer did, so None."""
        if not (self.correct and self.wrong):
            return None
        total = self.correct + self.wrong
        passed = self.correct - self.false_fails + self.false_passes
        by_chance = self.correct * (total - passed) + self.wrong * passed
        return 1 - (self.false_passes + self.false_fails) * total / by_chance
