"""`markscheme compare`."""

from typing import Annotated

import typer

import markscheme as ms
from markscheme.messages import _

from ..analysis.compare import Comparison, compare_runs
from . import _options
from ._terminal import err, out

FailOnRegression = Annotated[
    bool,
    typer.Option(
        "--fail-on-regression",
        help=_("Exit 1 on a drop beyond noise, and 2 if the runs can't be compared in full."),
    ),
]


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
    fail_on_regression: FailOnRegression = False,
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


def regression_exit_code(comparison: Comparison) -> int:
    """Return what `--fail-on-regression` exits with."""
    if comparison.regression:
        return 1
    return 2 if comparison.inconclusive else 0
