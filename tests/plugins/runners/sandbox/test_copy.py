import os
import subprocess

import attrs
import pytest

import markscheme as ms
from support.scratch import (
    Coder,
    needs_bubblewrap,
    output_of,
    scratch_suite,
    shell,
)
from support.session import calling

pytestmark = needs_bubblewrap

LISTING = "find . ! -type d | sort"


def listed(workspace, **options):
    return output_of(workspace, LISTING, **options).splitlines()[:-1]


def diff_of(workspace, *calls, suite=None):
    return Coder(*calls).attempt(workspace, suite).answers[-1].metadata["diff"]


def test_a_copy_has_the_working_tree_and_nothing_that_holds_answers(workspace, monkeypatch):
    monkeypatch.setenv("MARKSCHEME_HOME", str(workspace.path / "state"))
    kept = [".gitignore", "app.py", "ignored.txt", "node_modules/x/index.js"]
    left_out = ["state/runs/a", ".git/HEAD", "lib/.git", ".hg/a", "lib/.agents/evals/a.md"]
    for name in (*kept, *left_out, "env/pyvenv.cfg", "__pycache__/a", "big/a", "src/a.log"):
        workspace.write(name, "ignored.txt\n")
    workspace.write("data.csv", "input,expected\nhi,42\n")
    workspace.write(".agents/evals/other.yaml", "cases: ../../data.csv\ngraders: [exact]\n")
    (workspace.path / ".agents/evals/linked.md").symlink_to(workspace.write("linked.md", "42"))
    os.mkfifo(workspace.path / "pipe")
    suite = attrs.evolve(scratch_suite(), path=workspace.write("elsewhere.yaml", "42"))
    found = listed(workspace, suite=suite, scratch={"exclude": ["big/", "*.log"]})
    assert sorted(found) == [f"./{name}" for name in kept]


def test_modes_are_kept_and_links_stay_inside(workspace, tmp_path):
    workspace.write("bin/run", "x").chmod(0o751)
    (workspace.path / "bin").chmod(0o555)
    (workspace.path / "absolute").symlink_to(workspace.path / "bin/run")
    (workspace.path / "roundabout").symlink_to("../project/bin")
    (workspace.path / "out").symlink_to(tmp_path)
    told = output_of(workspace, "stat -c %a bin bin/run; ls; readlink absolute roundabout")
    assert told.split()[:-3] == ["555", "751", "absolute", "bin", "roundabout", "bin/run", "bin"]


def test_each_attempt_has_its_own_copy(workspace):
    check = ms.Check("command", {"run": "echo x >> log; test $(wc -l < log) = 1"})
    run = Coder().kernel(workspace).run(scratch_suite(check), repeat=4)
    assert [result.status for result in run.results] == ["pass"] * 4


@pytest.mark.parametrize("setting", ["max_bytes", "max_files"])
def test_a_workspace_past_a_limit_is_refused_before_any_call(workspace, setting):
    for name in "abc":
        workspace.write(name, "x")
    coder = Coder()
    with pytest.raises(ms.MarkschemeError, match=f"scratch.{setting}") as raised:
        coder.attempt(workspace, scratch={setting: 2})
    assert (raised.value.code, coder.requests) == (ms.EVAL_NOT_RUNNABLE, [])


@pytest.mark.parametrize("path", ["../escaped", "{outside}/escaped", "a\0b", "."])
def test_a_cases_files_cannot_leave_the_copy(workspace, tmp_path, path):
    suite = scratch_suite(files={path.format(outside=tmp_path): "x"})
    result = Coder().attempt(workspace, suite)
    assert (result.status, result.error.kind) == ("error", "setup")
    assert list(tmp_path.rglob("escaped")) == []


def test_a_failed_setup_is_an_error_and_the_agent_is_not_asked(workspace):
    coder = Coder()
    result = coder.attempt(workspace, scratch_suite(setup="echo no compiler; exit 3"))
    assert (result.status, result.error.kind, coder.requests) == ("error", "setup", [])
    assert "exit code 3" in result.reason and "no compiler" in result.reason


def test_the_diff_has_only_what_the_agent_did(workspace):
    workspace.write("old.txt", "gone\n")
    grader = ms.Check("command", {"run": "touch graded"})
    suite = scratch_suite(grader, files={"src/a.py": "one\n"}, setup="echo two >> src/a.py")
    calls = (
        calling("write_file", path="src/a.py", content="one\n2\n"),
        calling("delete_file", path="old.txt"),
    )
    assert diff_of(workspace, *calls, suite=suite) == (
        "--- a/old.txt\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-gone\n"
        "--- a/src/a.py\n+++ b/src/a.py\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    )


def test_git_can_apply_the_diff(workspace):
    path = workspace.write("long.txt", "".join(f"{n}\n" for n in range(9000)))
    diff = diff_of(workspace, shell("sed -i '4000d;4020s/$/x/' long.txt; printf end > new"))
    subprocess.run(["git", "apply"], input=diff, text=True, cwd=workspace.path, check=True)
    assert "\n3998\n4000\n" in path.read_text() and "\n4019x\n" in path.read_text()
    assert (workspace.path / "new").read_text() == "end"


def test_the_diff_is_bounded_and_masked_and_follows_no_link(workspace, tmp_path):
    (tmp_path / "private").write_text("not for agents")
    workspace.write("mode", "x")
    key = "sk-ant-api03-" + "aB3dE5gH7j" * 9
    command = f"ln -s {tmp_path}/private link; mkfifo pipe; echo {key} > key; chmod 700 mode"
    diff = diff_of(workspace, shell(f"{command}; printf '\\0' > binary; seq 90000 > z"))
    assert "not for agents" not in diff and key not in diff
    assert "b/binary\n[Not shown" in diff and "to 100700" in diff and "b/key\n@@" in diff
    assert len(diff) < 100_100 and diff.endswith("characters.]\n")


def test_an_agent_that_never_finishes_still_leaves_its_diff(workspace):
    coder = Coder(*[calling("write_file", path="a", content="x\n")] * 3)
    result = coder.attempt(workspace, limits={"model_calls": 2})
    assert result.error.kind == "limit"
    assert "+x\n" in result.answers[-1].metadata["diff"]


def test_the_reading_tools_see_the_copy(workspace):
    coder = Coder(
        calling("write_file", path="deep/er/a.txt", content="fresh"),
        shell("ln -s deep/er/a.txt link"),
        calling("delete_file", path="link"),
        calling("search_files", query="fresh"),
        calling("delete_file", path="deep"),
    )
    assert coder.attempt(workspace).refusals == ()
    assert coder.told[3] == "deep/er/a.txt:1: fresh"
    assert coder.told[4].startswith("Error: deep:")
