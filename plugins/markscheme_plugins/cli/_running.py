"""Running suites one after another, as `eval` and `rescore` do: output, files and the exit code."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import typer

import markscheme as ms
from markscheme.messages import _

from ..recorders.jsonl import LogFile
from ._printer import RunPrinter, print_run_json
from ._reports import Reports, unfinished
from ._signals import INTERRUPTED, stop_on_signal
from ._terminal import err, out, refuse

if TYPE_CHECKING:
    from ..analysis.compare import Comparison

Queue = list[tuple[ms.Suite, ms.RunOptions]]


@attrs.define(kw_only=True)
class Running:
    """Add to `queue` inside `session()`; leaving it runs the queue and exits."""

    kernel: ms.Kernel
    as_json: bool
    quiet: bool
    output: Path | None
    fail_on_regression: bool = False
    queue: Queue = attrs.Factory(list)
    baselines: Mapping[str, ms.Run] = attrs.Factory(dict)

    @contextlib.contextmanager
    def session(
        self, junit: Path | None, markdown: Path | None, inputs: Sequence[str | None]
    ) -> Iterator[None]:
        with Reports(self.kernel, junit, markdown, keep=[self.output, *inputs]) as reports:
            if self.output:
                reports.claim(self.output, [])
            yield
            files = [LogFile(self.output)] if self.output else []
            with stop_on_signal() as stop:
                held = [
                    self._run(suite, {**options, "stop": stop}, files, reports)
                    for suite, options in self.queue
                ]
        if stop.is_set():
            raise typer.Exit(INTERRUPTED)
        raise typer.Exit(2 if reports.refused else 0 if held and all(held) else 1)

    def _run(
        self, suite: ms.Suite, options: ms.RunOptions, files: Sequence[Any], reports: Reports
    ) -> bool:
        """Run one suite, and return whether it lets the command pass."""
        if (stop := options["stop"]) and stop.is_set():
            reports.refused.append((suite.name, unfinished()))
            return False
        if reports.runs and not self.as_json and not self.quiet:
            out.line()
        for warning in self.kernel.mask(suite.warnings):
            err.line(_("warning: {warning}").format(warning=warning), "yellow")
        printer = RunPrinter(quiet=self.quiet)
        watched: ms.RunOptions = {**options, "recorders": [*files, *self._watchers(printer)]}
        try:
            run = self.kernel.run(suite, **watched)
        except ms.MarkschemeError as error:
            refuse(error, as_json=self.as_json, suite=suite.name)
            reports.refused.append((suite.name, error))
            return False
        reports.runs.append(run)
        comparison = self._compare(run, reports)
        if self.as_json:
            print_run_json(run, {"comparison": comparison.as_json()} if comparison else {})
        else:
            printer.summary(run)
            for line in ["", *comparison.lines()] if comparison else ():
                out.line(line)
        regressed = self.fail_on_regression and (comparison is None or comparison.regression)
        return run.status == "passed" and not regressed

    def _watchers(self, printer: RunPrinter) -> list[Any]:
        if self.as_json:
            return []
        if not out.is_terminal:
            return [printer]
        from ._progress import ProgressBar

        return [printer, ProgressBar()]

    def _compare(self, run: ms.Run, reports: Reports) -> "Comparison | None":
        if (baseline := self.baselines.get(run.suite)) is None:
            return None
        from ..analysis.compare import compare_runs

        try:
            comparison = compare_runs(baseline, run)
        except ms.MarkschemeError as error:
            err.line(error.message, "yellow")
            reports.notes[run.id] = [error.message]
            return None
        reports.notes[run.id] = list(comparison.lines())
        return comparison
