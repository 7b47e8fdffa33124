import json
import signal

import pytest

import markscheme as ms
from markscheme.testing import check_runner
from support.runners import answer_of, error_of, is_running, refusal_of, write_agent
from support.workspace import wait_until

WITH_A_CHILD = "sleep 100 & echo $$ $! > pids.new; mv pids.new pids; "


def script(workspace, text, more=""):
    workspace.write("agent.sh", f"#!/bin/sh\n{text}\n").chmod(0o755)
    write_agent(workspace, f"runner: command\ncommand: ./agent.sh\n{more}")


def wait_for_all_to_die(workspace):
    pids = (workspace.path / "pids").read_text().split()
    wait_until(lambda: not any(map(is_running, pids)))


def test_the_prompt_goes_in_and_comes_out_byte_for_byte(workspace):
    write_agent(workspace, "runner: command\ncommand: cat")
    prompt = "é $(touch x) `y` {{ z }} %s\r\n\0" * 10_000
    assert answer_of(workspace, prompt).text == prompt


def test_words_stay_as_written(workspace):
    words = "1.10, 007, no, null, True, 1e3, $HOME, '*', '', a b"
    write_agent(workspace, f"runner: command\ncommand: [printf, '%s|', {words}]")
    assert answer_of(workspace).text == "1.10|007|no|null|True|1e3|$HOME|*||a b|"


def test_it_runs_in_the_workspace_with_the_vars(workspace):
    script(workspace, 'pwd -P; printf %s "$MARKSCHEME_VARS"; echo noise >&2')
    folder, given = answer_of(workspace, vars={"n": 2, "who": 'é"\0'}).text.split("\n")
    assert (folder, json.loads(given)) == (str(workspace.path.resolve()), {"n": 2, "who": 'é"\0'})
    assert error_of(workspace, vars={"big": "x" * 3_000_000}).kind == "limit"


def test_bad_bytes_are_replaced(workspace):
    script(workspace, r"printf 'a\377b'")
    assert answer_of(workspace).text == "a\ufffdb"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("exit 1", "exit code 1."),
        ("echo fine; seq 100000 >&2; exit 3", "99999\n100000"),
        ("kill -KILL $$", "signal SIGKILL."),
    ],
)
def test_a_crash_is_an_error(workspace, text, said):
    script(workspace, text)
    error = error_of(workspace)
    assert error.kind == "exit" and error.message.endswith(said) and len(error.message) < 1100


def test_standard_error_is_masked_before_it_is_cut(workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "zq" * 50)
    script(workspace, "echo $OPENAI_API_KEY >&2; printf %0950d 0 >&2; exit 1")
    message = error_of(workspace).message
    assert "[secret:" in message and "zq" not in message


@pytest.mark.parametrize(
    ("text", "kind"), [("wait", "timeout"), ("yes", "limit"), ("yes >&2", "timeout")]
)
def test_a_hang_or_flood_is_killed_with_its_children(workspace, text, kind):
    script(workspace, WITH_A_CHILD + text, "timeout_seconds: 1")
    assert error_of(workspace, limits={"answer_bytes": 100_000}).kind == kind
    wait_for_all_to_die(workspace)


def test_ctrl_c_leaves_no_process_and_no_warning(workspace, monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", "default::ResourceWarning")
    script(workspace, WITH_A_CHILD + "wait")
    workspace.write("markscheme.toml", 'agent = "a"')
    table = "| ID | Prompt | Expected | Type |\n|-|-|-|-|\n| one | hi | hi | Exact |\n"
    workspace.write(".agents/evals/s.md", table)
    with workspace.spawn("eval") as process:
        wait_until((workspace.path / "pids").exists)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    assert process.returncode == 130
    assert "Traceback" not in errors and "subprocess" not in errors and "never" not in errors
    wait_for_all_to_die(workspace)


def test_turns_are_an_error(workspace):
    write_agent(workspace, "runner: command\ncommand: cat")
    assert "has turns" in error_of(workspace, turns=[ms.Turn("more")]).message


def test_a_script_saved_with_crlf_is_explained(workspace):
    script(workspace, "")
    workspace.write("agent.sh", b"#!/bin/sh\r\ncat\r\n")
    assert "LF line ends" in error_of(workspace).message


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("command: python agent.py", "Write a list"),
        ("command: [/bin/echo hi]", "Write a list"),
        ("command: []", "is empty"),
        ("command:", "is empty"),
        ("command: [no-such-program]", "no program 'no-such-program'"),
        ("command: ./plain.sh", "chmod +x"),
        ("command: plain.sh", "./plain.sh"),
        ("comand: cat", "Did you mean 'command'?"),
    ],
)
def test_what_cannot_work_is_refused_at_its_line(workspace, line, said):
    workspace.write("plain.sh", "cat")
    write_agent(workspace, f"runner: command\n{line}")
    refusal = refusal_of(workspace)
    assert "a.md:3:" in refusal and said in refusal


def test_it_conforms():
    check_runner(ms.Kernel(), ms.Agent("a", runner="command", options={"command": ["cat"]}))


@pytest.mark.parametrize(
    "word", ["{{prompt}}", "Say {{ vars.x }}", "{prompt}", "--ask=${prompt}", "$PROMPT"]
)
def test_a_placeholder_is_refused(workspace, word):
    write_agent(workspace, f"runner: command\ncommand: [echo, '{word}']")
    assert "standard input" in refusal_of(workspace)


def test_a_scripts_own_braces_are_no_placeholder(workspace):
    script = 'prompt=$(cat); printf %s "${prompt} {{.Id}}"'
    write_agent(workspace, f"runner: command\ncommand: [sh, -c, '{script}']")
    assert answer_of(workspace).text == "hi {{.Id}}"
