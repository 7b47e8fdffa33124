"""`markscheme compare`."""

from typing import Annotated

import typer

import markscheme as ms
from markscheme.messages import _

from ..analysis.compare import compare_runs
from . import _options
from ._running import regression_exit_code
from ._terminal import err, out


def compare(
    context: typer.Context,
    before: Annotated[
        str,
        typer.Argument(
            metavar="BEFORE",
            help=_("The earlier run: its ID or the start of it, SUITE@previous, or a log file."),
        ),
    ],
    after: Annotated[
        str, typer.Argument(metavar="AFTER", help=_("The later run, such as SUITE@latest."))
    ],
    fail_on_regression: _options.FailOnRegression = False,
    as_json: _options.Json = False,
) -> None:
    """Show what changed between two runs, and whether it is beyond noise."""
    kernel: ms.Kernel = context.obj
    comparison = compare_runs(kernel.find_run(before), kernel.find_run(after))
    if as_json:
        out.json(comparison.as_json())
        if reason := comparison.inconclusive:
            err.line(reason, "yellow")
    else:
        for line in comparison.lines():
            out.line(line)
    if fail_on_regression:
        raise typer.Exit(regression_exit_code(comparison))
