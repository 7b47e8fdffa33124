"""What `tests/plugins/cli/test_eval.py` leaves: a process too stuck to stop, and closed pipes."""

import os
import signal
import subprocess

import pytest

from support.releases import MODEL, Project
from support.workspace import COMMAND, wait_until


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_ends_a_run_that_a_plugin_has_blocked(workspace, number):
    project = Project(workspace)
    project.write("model.py", MODEL.replace("await asyncio.sleep", "__import__('time').sleep"))
    project.add("a b c d hangs")
    with workspace.spawn("eval", "--agent", "support@1", "-j", 1, "--junit", "out.xml") as process:
        wait_until((workspace.path / "hanging").exists)
        wait_until(lambda: process.send_signal(number) or process.poll() is not None, seconds=20)
        assert (process.returncode, process.stderr.read()) == (130, "")
    (run,) = project.kernel().runs()
    assert (run.status, [result.status for result in run.results]) == ("stopped", ["pass"] * 3)
    assert "<error" in (workspace.path / "out.xml").read_text()
    assert project.verdict(1) is None


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["eval", "--agent", "support", "--json"], 1),
        (["eval", "nothing"], 2),
        (["eval", "--help"], 0),
    ],
)
def test_closed_pipes_leave_the_exit_code_as_it_would_be(workspace, arguments, code):
    project = Project(workspace)
    project.write_agent("z")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([COMMAND, *arguments], cwd=workspace.path, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == code
    assert [len(run.results) for run in project.kernel().runs()] == ([4] if code == 1 else [])
