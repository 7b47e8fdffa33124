"""`markscheme eval` and `markscheme rescore`."""

from collections.abc import Sequence
from typing import Annotated

import typer

import markscheme as ms
from markscheme.messages import _

from ..analysis import again, selection
from . import _options
from ._running import Running


def eval_(
    context: typer.Context,
    suites: _options.Suites = None,
    cases: _options.Cases = None,
    tags: _options.Tags = None,
    failed: Annotated[
        bool, typer.Option("--failed", help=_("Run only the cases that missed last time."))
    ] = False,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="NAME", help=_("Replace the suite's agents. Repeatable.")),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="BACKEND/NAME", help=_("Run the agents on this model. Repeatable.")
        ),
    ] = None,
    repeat: Annotated[
        int | None, typer.Option("--repeat", metavar="N", min=1, help=_("Attempts of each case."))
    ] = None,
    resume: Annotated[
        str | None,
        typer.Option("--resume", metavar="RUN", help=_("Do what that run lacks or had errors in.")),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option("--baseline", metavar="RUN", help=_("Compare with that run."))
    ] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help=_("Exit 1 on a drop beyond noise."))
    ] = False,
    cache_judge: _options.CacheJudge = False,
    concurrency: _options.Concurrency = None,
    as_json: _options.Json = False,
    quiet: _options.Quiet = False,
    output: _options.Output = None,
    junit: _options.Junit = None,
    markdown: _options.Markdown = None,
) -> None:
    """Run suites and score the answers."""
    kernel: ms.Kernel = context.obj
    running = Running(kernel=kernel, as_json=as_json, quiet=quiet, output=output)
    with running.session(junit, markdown, [*(suites or []), resume, baseline]):
        options: ms.RunOptions = {
            "agents": agents,
            "model": models,
            "repeat": repeat,
            "concurrency": concurrency,
            "overrides": {"cache_judge": cache_judge},
        }
        if resume is not None:
            _refuse_if(cases or tags or failed, _("--resume keeps the run's own choice of cases."))
            running.queue += _resuming(kernel, resume, suites or [], options)
        else:
            read = selection.read_suites(kernel, suites or [])
            chosen = selection.select_cases(read, cases or [], tags or [])
            for suite, ids in again.only_failed(kernel, chosen, tags or []) if failed else chosen:
                running.queue.append((suite, {**options, "cases": ids or None, "tags": tags}))
        _refuse_if(fail_on_regression and not baseline, _("--fail-on-regression needs --baseline."))
        if baseline is not None:
            running.fail_on_regression = fail_on_regression
            running.baselines = _baselines(kernel, baseline, running)


def rescore(
    context: typer.Context,
    reference: _options.RunReference,
    cache_judge: _options.CacheJudge = False,
    concurrency: _options.Concurrency = None,
    as_json: _options.Json = False,
    quiet: _options.Quiet = False,
    output: _options.Output = None,
    junit: _options.Junit = None,
    markdown: _options.Markdown = None,
) -> None:
    """Score a past run's answers with today's checks, calling no agent."""
    kernel: ms.Kernel = context.obj
    running = Running(kernel=kernel, as_json=as_json, quiet=quiet, output=output)
    with running.session(junit, markdown, [reference]):
        runs = kernel.find_runs(reference)
        _refuse_to_overwrite(runs, running)
        for run in runs:
            suite = again.suite_of(kernel, run)
            options = again.rescore_options(kernel, run, suite)
            options |= {"concurrency": concurrency, "overrides": {"cache_judge": cache_judge}}
            running.queue.append((suite, options))


def _resuming(
    kernel: ms.Kernel, reference: str, named: Sequence[str], options: ms.RunOptions
) -> list[tuple[ms.Suite, ms.RunOptions]]:
    run = kernel.find_run(reference)
    _refuse_if(named[1:], _("--resume goes on with one suite's run."))
    suite = kernel.suite(named[0]) if named else again.suite_of(kernel, run)
    return [(suite, {**options, "resume": run})]


def _baselines(kernel: ms.Kernel, reference: str, running: Running) -> dict[str, ms.Run]:
    runs = kernel.find_runs(reference)
    _refuse_to_overwrite(runs, running)
    found = {run.suite: run for run in runs}
    lacking = [suite.name for suite, _asked in running.queue if suite.name not in found]
    message = _("The baseline has no run of {suites}.").format(suites=", ".join(lacking))
    _refuse_if(
        lacking and (running.fail_on_regression or len(lacking) == len(running.queue)), message
    )
    resumed = {run.id for _suite, options in running.queue if (run := options.get("resume"))}
    _refuse_if(resumed & {run.id for run in runs}, _("A run can't be its own baseline."))
    return found


def _refuse_to_overwrite(runs: Sequence[ms.Run], running: Running) -> None:
    output = running.output and running.output.resolve()
    same = any(run.path and run.path.resolve() == output for run in runs)
    _refuse_if(same, _("--output would replace the log that is being read. Give another file."))


def _refuse_if(condition: object, message: str) -> None:
    if condition:
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)
