"""Calibration from start to end: read, refuse, score, measure."""

import asyncio
import concurrent.futures
import itertools
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypedDict, Unpack

import attrs

import markscheme as ms
from markscheme.messages import _

from ._agreement import Calibration, measure
from ._labelled import read_labelled
from ._scoring import refuse_problems, score_rows

Scorers = str | Iterable[str | ms.Check]
_GRACE_SECONDS = 0.5


class Options(TypedDict, total=False):
    threshold: float | None
    concurrency: int | None
    on_progress: Callable[[int, int], None] | None


def calibrate(
    kernel: ms.Kernel, data: str | os.PathLike[str], scorers: Scorers, **options: Unpack[Options]
) -> Calibration:
    """Wait for `acalibrate`. It has a loop of its own, so the caller's thread may have one."""
    outcome: concurrent.futures.Future[Calibration] = concurrent.futures.Future()
    loop = asyncio.new_event_loop()
    task = loop.create_task(acalibrate(kernel, data, scorers, **options))

    def drive() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):
            try:
                outcome.set_result(loop.run_until_complete(task))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=drive, name="markscheme", daemon=True).start()
    try:
        return outcome.result()
    finally:
        if not outcome.done():  # Ctrl-C: stop spending, and let scorers close what they opened
            loop.call_soon_threadsafe(task.cancel)
            concurrent.futures.wait([outcome], timeout=_GRACE_SECONDS)


async def acalibrate(
    kernel: ms.Kernel,
    data: str | os.PathLike[str],
    scorers: Scorers,
    *,
    threshold: float | None = None,
    concurrency: int | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    """Measure scorers, given by name or as checks, against a file of labelled answers.

    `threshold` applies to each that has none of its own. `on_progress` gets how many scores are
    done, and how many there are to do. No run is recorded.
    """
    checks = _checks(scorers, threshold)
    if concurrency is not None and concurrency < 1:
        message = _("{key} must be a whole number, 1 or more.").format(key="concurrency")
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)
    labelled = await asyncio.to_thread(read_labelled, Path(data), kernel)
    await asyncio.to_thread(refuse_problems, kernel, labelled, checks)
    rows, done = labelled.rows, itertools.count()

    def advance() -> None:
        if on_progress:
            on_progress(next(done), len(rows) * len(checks))

    advance()
    marks = await score_rows(
        kernel, rows, checks, concurrency or kernel.config.concurrency, advance
    )
    correct = sum(row.label for row in rows)
    return Calibration(
        file=labelled.file,
        correct=correct,
        wrong=len(rows) - correct,
        unlabelled=labelled.unlabelled,
        scorers=[
            await asyncio.to_thread(measure, kernel, check, its_marks)
            for check, its_marks in zip(checks, marks, strict=True)
        ],
    )


def _checks(scorers: Scorers, threshold: float | None) -> list[ms.Check]:
    checks: list[ms.Check] = []
    for scorer in [scorers] if isinstance(scorers, str) else scorers:
        check = ms.Check(scorer) if isinstance(scorer, str) else scorer
        if check.threshold is None:
            check = attrs.evolve(check, threshold=threshold)
        if check not in checks:
            checks.append(check)
    if not checks:
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, _("Name a scorer to calibrate."))
    return checks
