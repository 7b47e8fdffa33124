"""What `eval` and `list` work out from the workspace, for a client that doesn't have it."""

import asyncio
from typing import Any

import attrs
from litestar import get, post

import markscheme as ms

from ..analysis.overview import uncovered_agents
from ..analysis.selection import choose
from ..releases.reporting import against_current
from ._names import run_named, suite_named


@attrs.frozen
class Selection:
    """`eval`'s arguments, `--case`, `--tag`, `--failed` and `--resume`. No suite means all."""

    suites: list[str] = attrs.Factory(list)
    cases: list[str] | None = None
    tags: list[str] | None = None
    failed: bool = False
    resume: str | None = None


@post("/selection", status_code=200, sync_to_thread=True)
def select(kernel: ms.Kernel, data: Selection) -> dict[str, Any]:
    """Say which suites `eval` would run, each with its warnings and options. Nothing is run."""
    for name in set(data.suites) - set(kernel.suite_names()):
        suite_named(kernel, name)  # refuses it
    resume = None if data.resume is None else run_named(kernel, data.resume)
    options: ms.RunOptions = {"cases": data.cases, "tags": data.tags, "resume": resume}
    notices: list[str] = []
    chosen = choose(kernel, data.suites, options, failed=data.failed, notify=notices.append)
    suites = [
        {
            "name": suite.name,
            "warnings": [attrs.asdict(warning) for warning in kernel.mask(suite.warnings)],
            **{key: narrowed.get(key) for key in ("cases", "agents", "model", "repeat")},
        }
        for suite, narrowed in chosen
    ]
    return {"suites": suites, "notices": kernel.mask(notices)}


@get("/uncovered", sync_to_thread=True)
def uncovered(kernel: ms.Kernel) -> list[str]:
    """Name the agents that have a file, and that no suite checks."""
    return uncovered_agents(kernel)


@get("/runs/{reference:str}/against-current", sync_to_thread=True)
def compare_with_current(kernel: ms.Kernel, reference: str) -> list[dict[str, Any]]:
    """Compare each version in a run with its agent's current one."""
    # On this thread's own loop, because a comparison reads both runs' logs.
    return asyncio.run(against_current(kernel, run_named(kernel, reference)))


handlers = [select, uncovered, compare_with_current]
