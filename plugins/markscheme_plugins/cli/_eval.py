"""`markscheme eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import markscheme as ms
from markscheme.messages import _

from ..analysis.selection import read_suites, select_cases
from ..recorders.jsonl import LogFile
from . import _options
from ._printer import RunPrinter, print_run_json
from ._reports import Reports, unfinished
from ._signals import INTERRUPTED, stop_on_signal
from ._terminal import err, out, refuse


def eval_(
    context: typer.Context,
    suites: _options.Suites = None,
    cases: Annotated[
        list[str] | None,
        typer.Option("--case", metavar="ID", help=_("Run only this case. Repeatable.")),
    ] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help=_("Run only cases with this tag. Repeatable.")),
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help=_("Replace the suite's agents. Repeatable.")),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="BACKEND/NAME", help=_("Run the agents on this model.")),
    ] = None,
    concurrency: Annotated[
        int | None,
        typer.Option("--concurrency", "-j", metavar="N", min=1, help=_("Attempts at a time.")),
    ] = None,
    as_json: _options.Json = False,
    quiet: _options.Quiet = False,
    output: Annotated[
        Path | None, typer.Option("--output", metavar="FILE", help=_("Write the log there too."))
    ] = None,
    junit: _options.Junit = None,
    markdown: _options.Markdown = None,
) -> None:
    """Run suites and score the answers."""
    kernel: ms.Kernel = context.obj
    with Reports(kernel, junit, markdown, keep=[output, *(suites or [])]) as reports:
        chosen = select_cases(read_suites(kernel, suites or []), cases or [], tags or [])
        files: list[Any] = [LogFile(output)] if output else []
        with stop_on_signal() as stop:
            options: ms.RunOptions = {
                "agents": agents,
                "tags": tags,
                "model": model,
                "concurrency": concurrency,
                "recorders": files,
                "stop": stop,
            }
            for number, (suite, ids) in enumerate(chosen):
                if stop.is_set():
                    reports.refused.append((suite.name, unfinished()))
                    continue
                if number and not as_json and not quiet:
                    out.line()
                try:
                    run = run_and_print(kernel, suite, {**options, "cases": ids or None}, as_json, quiet)
                except ms.MarkschemeError as error:
                    refuse(error, as_json=as_json, suite=suite.name)
                    reports.refused.append((suite.name, error))
                else:
                    reports.runs.append(run)
    if stop.is_set():
        raise typer.Exit(INTERRUPTED)
    if reports.refused:
        raise typer.Exit(2)
    raise typer.Exit(0 if all(run.status == "passed" for run in reports.runs) else 1)


def run_and_print(
    kernel: ms.Kernel, suite: ms.Suite, options: ms.RunOptions, as_json: bool, quiet: bool
) -> ms.Run:
    """Run one suite, showing its results as they come."""
    for warning in kernel.mask(suite.warnings):
        err.line(_("warning: {warning}").format(warning=warning), "yellow")
    printer = RunPrinter(quiet=quiet)
    watchers: list[Any] = [] if as_json else [printer]
    if out.is_terminal and not as_json:
        from ._progress import ProgressBar

        watchers.append(ProgressBar())
    watched: ms.RunOptions = {**options, "recorders": [*options["recorders"], *watchers]}
    run = kernel.run(suite, **watched)
    print_run_json(run) if as_json else printer.summary(run)
    return run
