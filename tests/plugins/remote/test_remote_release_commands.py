"""The release commands print the same, and exit the same, with and without --remote."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.releases import Project
from support.service import TOKEN, serve_process
from support.workspace import Workspace, wait_until

# IDs, times and durations.
VARYING = re.compile(
    r"\b[0-9a-f]{16}\b|(?<=run )[0-9a-f]{8}\b|\d{4}-\d\d-\d\d[ T][\d:]+|[\d.]+ m?s\b"
    r'|(?<="duration": )[\d.e-]+|(?<="latency": )\{.*?\}'
)
WALK = [
    ("a b c", "version add support --current --note first", 0),
    ("a b", "version add support --json", 0),
    (None, "gate set support --suite quiz", 0),
    (None, "gate check support@2 --json", 1),
    (None, "promote support@2 -j 1", 1),
    ("a b c d", "version add support", 0),
    (None, "version diff support@1 support@3", 0),
    (None, "promote support@3 --json", 0),
    (None, "traffic support 1=10 3=90", 1),
    (None, "rollback support", 0),
    (None, "traffic support 1=10 3=90", 0),
    (None, "route support ann bob", 0),
    (None, "ask support a --name ann", 0),
    (None, "status support --runs", 0),
    (None, "history support", 0),
    (None, "version show support@9", 2),
]


@pytest.fixture
def sides(tmp_path, monkeypatch):
    """Each side's project, the folder that its commands run in, and their last arguments."""
    here, there = (Project(Workspace(tmp_path / name)) for name in ("here", "there"))
    for project in (here, there):
        project.write_suite(rule={"no_regression_vs_current": True})
    monkeypatch.setenv("MARKSCHEME_TOKEN", TOKEN)
    monkeypatch.setenv("MARKSCHEME_ACTOR", "api")  # the name of that token
    with serve_process(there.workspace) as service:
        remote = (there, Workspace(tmp_path / "empty"), ["--remote", service.url])
        yield [(here, here.workspace, []), remote]


def walk(project, folder, last):
    for instructions, command, _code in WALK:
        if instructions:
            project.write_agent(instructions)
        done = folder.call(*command.split(), *last)
        yield command, done.returncode, VARYING.sub("#", done.stdout), VARYING.sub("#", done.stderr)


def interrupt(project, folder, last):
    project.add("a b c hangs")
    with folder.spawn("promote", "support@4", "-j", "1", *last) as process:
        live = [process.stdout.readline() for _line in range(4)]
        wait_until((project.workspace.path / "hanging").exists)
        process.send_signal(signal.SIGINT)
        said = "".join([*live, process.stdout.read(), process.stderr.read()])
    assert next(project.kernel().runs()).status == "stopped"
    assert project.state("support").current == 1
    return process.returncode, VARYING.sub("#", said)


def test_a_walk_and_then_ctrl_c(sides):
    local, remote = (list(walk(*side)) for side in sides)
    for here, there, (_instructions, _command, code) in zip(local, remote, WALK, strict=True):
        assert here == there
        assert here[1] == code and here[2] + here[3], here
    with ThreadPoolExecutor() as threads:
        local, remote = threads.map(lambda side: interrupt(*side), sides)
    assert local == remote
    assert local[0] == 130 and "stopped" in local[1]


def test_an_actor_cant_be_chosen(workspace):
    done = workspace.call("rollback", "support", "--actor", "eve", "--remote", "http://127.0.0.1:1")
    assert done.returncode == 2 and "--actor can't be used with --remote" in done.stderr
