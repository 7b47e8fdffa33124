"""Comparing two runs of a suite, case by case."""

import markscheme as ms

from .._plumbing.comparison import Comparison

__all__ = ["Comparison", "compare_runs"]


def compare_runs(before: ms.Run, after: ms.Run) -> Comparison:
    """Pair the cases of two runs, and test whether `after` is worse beyond noise.

    Runs that can't be compared raise nothing: the comparison's `inconclusive` says why.
    """
    return Comparison.of(before, after)
