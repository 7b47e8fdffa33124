"""`markscheme runs` and `markscheme report`."""

import itertools
from typing import Annotated

import typer

import markscheme as ms
from markscheme.messages import _

from .._plumbing.figures import money, seconds
from . import _options
from ._printer import RunPrinter, print_run_json
from ._reports import Reports
from ._terminal import out


def runs(
    context: typer.Context,
    suite: Annotated[str | None, typer.Argument(metavar="SUITE")] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", metavar="N", min=1, help=_("Only the newest N."))
    ] = None,
    as_json: _options.Json = False,
) -> None:
    """List past runs, newest first."""
    kernel: ms.Kernel = context.obj
    if suite and not next(kernel.runs(suite), None):
        suite = kernel.suite(suite).name  # a path, a suite that never ran, or a misspelling
    found = list(itertools.islice(kernel.runs(suite), limit))
    if as_json:
        out.json([run.as_json(results=False) for run in found])
    elif not found:
        out.line(_("No runs yet."))
    else:
        titles = (_("Run"), _("Suite"), _("Started"), _("Status"), _("Pass"), _("Cost"), _("Time"))
        out.table([titles, *map(_row, found)], titled=True)


def report(
    context: typer.Context,
    reference: _options.RunReference,
    as_json: _options.Json = False,
    quiet: _options.Quiet = False,
    junit: _options.Junit = None,
    markdown: _options.Markdown = None,
) -> None:
    """Show a past run as `eval` did."""
    kernel: ms.Kernel = context.obj
    with Reports(kernel, junit, markdown, keep=[reference]) as reports:
        reports.runs += kernel.find_runs(reference)
        for number, run in enumerate(reports.runs):
            if as_json:
                print_run_json(run)
                continue
            if number:
                out.line()
            RunPrinter(quiet=quiet).replay(run)


def _row(run: ms.Run) -> tuple[str, ...]:
    started = run.started.astimezone().strftime("%Y-%m-%d %H:%M")
    passes = f"{run.counts['pass']}/{run.start.total}"
    return run.id, run.suite, started, run.summary, passes, money(run.cost), seconds(run.duration)
