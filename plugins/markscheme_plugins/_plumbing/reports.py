"""What the writers of report files share."""

import os
from collections.abc import Iterable
from pathlib import Path

import markscheme as ms
from markscheme.messages import _

from .review import Review

# A suite's name, and why it has no run.
Refused = tuple[str, ms.MarkschemeError]
NO_SUITE = "markscheme"


def gather(
    runs: Iterable[ms.Run], refused: Iterable[Refused]
) -> tuple[list[Review], list[Refused]]:
    """Review the runs. A report of nothing at all is never a pass."""
    reviews, refusals = [Review(run) for run in runs], list(refused)
    if not reviews and not refusals:
        refusals = [(NO_SUITE, ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, _("No suite was run.")))]
    return reviews, refusals


def write_report(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """Write in place, not by renaming: the path may be a pipe, or a file that CI has mounted."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "w", encoding="utf-8", newline="\n") as file:
            file.writelines(pieces)
    except OSError as error:
        message = _("Can't write the report {path}: {reason}.")
        text = message.format(path=path, reason=error.strerror)
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, text) from None
