import json
import os
import signal

import pytest

from support.releases import SECRET
from support.workspace import wait_until

NAMES = ["ada", "grace", "linus", "zoë", "", "user-1", "user-2", "user-3", "user-4", "user-5"]


def test_a_refusal_exits_1_with_the_flips_and_the_next_command(project, workspace):
    project.write_suite(rule={"no_regression_vs_current": True})
    project.add("a b c", current=True)
    project.add("a b")
    assert workspace.json("gate", "set", "support", "--suite", "quiz")["gate"]["required"]

    done = workspace.cli("promote", "support@2", "--actor", "ada", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["code"]) == (1, "EVAL_GATE_FAILED")
    assert found["admission"]["baseline"]["score"] == 0.75
    assert "Next: markscheme compare" in done.stderr and "noise" in done.stderr
    last = workspace.json("history", "support")[-1]
    assert (last["actor"], last["action"], last["refused"]) == ("ada", "promote", True)

    codes = [workspace.cli("gate", "check", f"support@{n}").returncode for n in (1, 2, 3)]
    assert codes == [0, 1, 2]
    assert workspace.cli("rollback", "support").returncode == 1


def test_ctrl_c_in_promote_changes_nothing(project, workspace):
    project.add("a b c hangs")
    project.set_gate("support", "quiz", required=False)
    process = workspace.spawn("promote", "support@1")
    try:
        wait_until((workspace.path / "hanging").exists)
        process.send_signal(signal.SIGINT)
        output = "".join(process.communicate(timeout=30))
    finally:
        process.kill()
    assert process.returncode == 130 and "Traceback" not in output
    assert (project.state("support").current, project.verdict(1)) == (None, None)


def test_routing_never_moves(project, workspace):
    """A change to these numbers would move live traffic between versions."""
    expected = [2, 1, 1, 1, 3, 2, 3, 3, 2, 3]
    project.add("a", "b", "c", current=True)
    assert workspace.json("traffic", "support", "3=30", "1=50", "2=20")["current"] == 3
    done = workspace.cli("route", "support", *NAMES, env={**os.environ, "PYTHONHASHSEED": "7"})
    assert done.stdout == "".join(f"{number}\n" for number in expected)
    project.split("support", {1: 50, 2: 20, 3: 30})
    assert project.route("support", *reversed(NAMES)) == expected[::-1]


@pytest.mark.parametrize("shares", [["1=99.5", "2=0.5"], ["1=50", "1=100"]])
def test_a_mistyped_split_exits_2(project, workspace, shares):
    project.add("a", "b")
    done = workspace.call("traffic", "support", *shares, "--json")
    assert (done.returncode, json.loads(done.stdout)["code"]) == (2, "INVALID_ARGUMENT")


def test_ask_prints_the_id_that_status_lists(project, workspace):
    project.add("breaks", "a", current=True)
    done = workspace.cli("ask", "support", "a")
    assert workspace.cli("ask", "support@1", "a").returncode == 1
    status = workspace.json("status", "support", "--runs")
    assert (status["current"], status["traffic"], status["gate"]) == (2, {}, None)
    assert [row["success_rate"] for row in status["versions"]] == [0, 1]
    assert done.stdout.startswith("yes\n") and status["runs"][1]["id"] in done.stdout


@pytest.mark.parametrize(
    "command", ["version show support@1", "version show support@1 --json", "status support --runs"]
)
def test_secrets_and_escapes_do_not_reach_the_screen(project, workspace, command):
    text = f"\x1b[2J {SECRET}"
    project.write(".agents/skills/tone/SKILL.md", text)
    project.write_agent(f"echoes {text}", skills=["tone"], stop=[SECRET])
    project.add_version("support", note=text, current=True)
    project.ask("support", text)
    shown = workspace.cli(*command.split()).stdout
    assert "[secret:" in shown and SECRET[8:20] not in shown and "\x1b" not in shown


def test_eval_compares_a_version_with_the_current_one(project, workspace):
    project.add("a b c", current=True)
    project.add("b c d")
    project.run(1)
    compared = workspace.call_json("eval", "quiz", "--agent", "support@2")["against_current"]
    ((_name, _current, expected),) = project.against_current(
        project.kernel().find_run("quiz@latest")
    )
    assert compared == {"support@2": json.loads(json.dumps(expected.as_json()))}
    assert expected.broke == ["a"]
