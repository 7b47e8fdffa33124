"""Running an agent's file, and watching the processes that it starts."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

import markscheme as ms

AGENT_FILE = ".agents/agents/a.md"


def write_agent(workspace, front_matter):
    workspace.write(AGENT_FILE, f"---\n{textwrap.dedent(front_matter).strip()}\n---\n")


def suite_of(*prompts, **fields):
    """Any answer but `never` passes, so only an error keeps an empty one from passing."""
    fields = {"expected": "never", "checks": [ms.Check("exact", negate=True)], **fields}
    return ms.Suite("s", [ms.Case(f"c{n}", prompt, **fields) for n, prompt in enumerate(prompts)])


def ask(workspace, prompt="hi", *, limits=None, **fields):
    kernel = workspace.kernel(config={"limits": limits or {}})
    return kernel.run(suite_of(prompt, **fields), agents=["a"]).results[0]


def answer_of(workspace, prompt="hi", **fields):
    result = ask(workspace, prompt, **fields)
    assert result.status == "pass", result.reason
    return result.answers[-1]


def error_of(workspace, prompt="hi", **fields):
    result = ask(workspace, prompt, **fields)
    assert (result.status, result.scores) == ("error", ())
    return result.error


def refusal_of(workspace):
    with pytest.raises(ms.MarkschemeError) as raised:
        ask(workspace)
    assert raised.value.code == ms.EVAL_NOT_RUNNABLE
    return str(raised.value)


def is_running(pid):
    """A zombie is dead: in a container, nothing may be there to collect it."""
    try:
        os.kill(int(pid), 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{int(pid)}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False
