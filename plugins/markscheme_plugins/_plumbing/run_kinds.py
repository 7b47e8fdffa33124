"""Telling runs apart by their status and their purpose."""

import markscheme as ms


def is_live(run: ms.Run | ms.RunFinished) -> bool:
    return run.status in ("pending", "running", "grading")


def is_ordinary(run: ms.Run) -> bool:
    """Whether it scored an agent's own answers to a suite, unlike a net or a proposal's trial."""
    return run.start.purpose in ("eval", "rescore")
