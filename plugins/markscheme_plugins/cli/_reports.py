"""The files of `--junit`, `--markdown` and `--html`."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

import markscheme as ms
from markscheme.messages import _

from .._plumbing.own_files import LOG_START, REPORT_START, START_BYTES
from .._plumbing.reports import NO_SUITE, Refused

FILE_FLAGS = ("--junit", "--markdown", "--html", "--output")
_Writer = Callable[[Path, Sequence[ms.Run], Sequence[Refused]], None]


class Reports:
    """Writes the `runs` and `refused` suites that a command adds while it is open.

    Opening it makes each file say that the command hasn't finished. That refuses a bad path
    before anything is paid for, and it is what a killed process leaves behind. `keep` names
    files that the command uses for something else.
    """

    def __init__(
        self,
        kernel: ms.Kernel,
        junit: Path | None,
        markdown: Path | None,
        html: Path | None,
        keep: Iterable[str | Path | None] = (),
    ) -> None:
        self.runs: list[ms.Run] = []
        self.refused: list[Refused] = []
        self.notes: dict[str, Sequence[str]] = {}  # by run, for the Markdown and the HTML
        self._kernel, self._keep = kernel, [os.path.realpath(path) for path in keep if path]
        self._files: list[tuple[Path, _Writer]] = []
        if junit:
            from ..recorders.junit import write_junit

            self._files.append((junit, write_junit))
        if markdown:
            from ..recorders.markdown import write_markdown

            self._files.append((markdown, partial(write_markdown, notes=self.notes)))
        if html:
            from ..studio.report import write_html

            self._files.append((html, partial(write_html, notes=self.notes)))

    def __enter__(self) -> Self:
        # What is sent down a pipe can't be taken back, and is never stale.
        files = [(path, write) for path, write in self._files if not _is_stream(path)]
        try:
            self._write(files, [(NO_SUITE, unfinished())])
        except ms.MarkschemeError as error:
            self._write(files, [(NO_SUITE, error)])  # for the other files to say why
            raise
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, ms.MarkschemeError):
            self.refused.append((NO_SUITE, error))
        elif error:
            self.refused.append((NO_SUITE, unfinished()))
        self._write(self._files, self.refused)

    def _write(self, files: Iterable[tuple[Path, _Writer]], refused: Sequence[Refused]) -> None:
        """Try every file, so that one bad path doesn't leave another stale."""
        failures, taken, mask = [], list(self._keep), self._kernel.mask
        for path, write in files:
            masked = [
                (suite, ms.MarkschemeError(why.code, mask(why.message), mask(why.problems)))
                for suite, why in refused
            ]
            try:
                taken.append(self.claim(path, taken))
                write(path, self.runs, masked)
            except ms.MarkschemeError as error:
                failures.append(error.message)
        if failures:
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, " ".join(failures))

    def claim(self, path: Path, taken: Sequence[str]) -> str:
        """Return where `path` leads, unless writing there would destroy something else."""
        target = os.path.realpath(path)
        sources = os.path.realpath((self._kernel.workspace or Path()) / ".agents")
        if target in taken and not _is_stream(path):
            message = _("{path} is given twice. Give each report a file of its own.")
        elif Path(target).is_relative_to(sources):
            message = _("{path} is among the suites and agents. Write the report elsewhere.")
        elif Path(target).is_relative_to(os.path.realpath(self._kernel.home / "runs")):
            message = _("{path} is among the logs of runs. Write the report elsewhere.")
        else:
            return target
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(path=path))


def remove_earlier_reports(arguments: Sequence[str]) -> None:
    """Remove what an earlier command left, in case this one's options or configuration are bad.

    The paths haven't been checked yet, so a file goes only if it starts as a report does.
    """
    if {"--help", "-h"} & set(arguments):
        return
    for word, following in itertools.pairwise([*arguments, ""]):
        flag, _equals, value = word.partition("=")
        if flag in FILE_FLAGS and os.path.isfile(path := os.path.realpath(value or following)):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                start = file.read(START_BYTES)
                if _is_copied_log(start, path, arguments) or REPORT_START.match(start):
                    os.unlink(path)


def _is_copied_log(start: bytes, path: str, arguments: Sequence[str]) -> bool:
    """Whether this is a log that is neither a run's own nor one that the command also reads."""
    log = LOG_START.match(start)
    uses = sum(os.path.realpath(word.rpartition("=")[2]) == path for word in arguments)
    return log is not None and log[1].decode() != Path(path).stem and uses == 1


def unfinished() -> ms.MarkschemeError:
    return ms.MarkschemeError(
        ms.EVAL_NOT_RUNNABLE, _("The command ended before its work was done.")
    )


def _is_stream(path: Path) -> bool:
    return os.path.exists(path) and (path.is_fifo() or path.is_char_device())
