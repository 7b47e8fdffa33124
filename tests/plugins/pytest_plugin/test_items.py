import re
import signal

import pytest

from support.workspace import wait_until

S = ".agents/evals/s.cases"


def outcomes(done):
    found = re.findall(r"^\S*/(\w+)\.cases::(.+?) ([A-Z]{5,})\b", done.stdout, re.MULTILINE)
    return {f"{suite}/{name}".removesuffix("[assistant]"): how for suite, name, how in found}


def selections(project):
    return [dict(run.start.selection) for run in project.kernel().runs()][::-1]


def test_cases_run_together_as_one_whole_run_and_lf_repeats_what_failed(project):
    soft, off = {"prompt": "0.1", "scope": "warn"}, {"prompt": "1", "skip": "not today"}
    project.suite("s", {"a": "meet", "b": "meet", "bad": "0.2", "out": "down", "w": soft, "x": off})
    project.write("pytest.ini", "[pytest]\nfilterwarnings = error\ntestpaths = tests\n")
    project.write("tests/test_own.py", "def test_own(): pass")
    done = project.pytest("--markscheme")
    assert outcomes(done) == {
        "s/a": "PASSED",
        "s/b": "PASSED",
        "s/bad": "FAILED",
        "s/out": "ERROR",
        "s/w": "XFAIL",
        "s/x": "SKIPPED",
    }
    for text in ("test_own PASSED", "said 0.20 < 0.50", "answer: 0.2", "s: failed · 2 pass"):
        assert text in done.stdout
    assert (done.returncode, selections(project), len(project.asked())) == (1, [{}], 5)
    assert outcomes(project.pytest("--markscheme", "--lf")) == {"s/bad": "FAILED", "s/out": "ERROR"}
    assert project.asked() == ["0.2", "down"]
    assert list(selections(project)[1]["cases"]) == ["bad", "out"]


def test_tolerated_misses_are_green_and_nothing_else_in_the_dot_folder_is_collected(project):
    project.suite("s", {"a": "1", "b": "0"}, rule={"every_case": False, "min_score": 0.5})
    project.write(".agents/skills/x/test_script.py", "raise SystemExit(3)")
    done = project.pytest("--markscheme")
    assert (done.returncode, outcomes(done)) == (0, {"s/a": "PASSED", "s/b": "XFAIL"})


def test_only_what_is_selected_is_paid_for(project):
    tagged = {"prompt": "0.7", "tags": ["policy", "odd tag!"]}
    project.suite("s", {"a": "0.6", "b": tagged, "c": {**tagged, "prompt": "0.8"}, "d": "0"})
    project.suite("t", {"a": "0.9"})
    listed = project.pytest("--markscheme", "--collect-only", "-qq", S)
    assert listed.stdout.split()[:5] == [*(f"{S}::{case}[assistant]" for case in "abcd"), "4"]
    assert project.pytest("--markscheme", "--setup-only").returncode == 0
    assert project.asked() == []
    done = project.pytest("--markscheme", "-k", "policy", "--deselect", f"{S}::c[assistant]")
    assert (done.returncode, project.asked()) == (0, ["0.7"])
    done = project.pytest("--markscheme", f"{S}::a", f"{S}::c[assistant]")
    assert (done.returncode, project.asked(), len(selections(project))) == (0, ["0.6", "0.8"], 2)


def test_a_case_is_tried_only_on_the_agents_that_it_is_selected_for(project):
    project.write(".agents/agents/one.md", "Be brief.")
    project.suite("s", {"a": "0.6", "b": "0.7"}, agents=["one", "missing"])
    done = project.pytest("--markscheme", f"{S}::b[one]", f"{S}::a[missing]")
    assert outcomes(done) == {"s/b[one]": "PASSED", "s/a[missing]": "ERROR"}
    assert project.asked() == ["0.7"]


def test_a_run_that_fails_with_no_failing_case_is_red_and_lf_repeats_all_of_it(project):
    project.suite("low", {"a": "0.6", "b": "1"}, rule={"min_score": 0.9})
    project.suite("cut", {"a": {"prompt": "fatal", "scope": "info"}})
    project.suite("off", {"a": {"prompt": "1", "skip": "not today"}})
    project.suite("plain", {"a": "0", "b": "1"})
    expected = {
        "low/a": "PASSED",
        "low/b": "PASSED",
        "low/(run)": "FAILED",
        "cut/a": "XFAIL",
        "cut/(run)": "ERROR",
        "off/a": "SKIPPED",
        "off/(run)": "ERROR",
        "plain/a": "FAILED",
    }
    done = project.pytest("--markscheme", "-k", "assistant")
    assert (done.returncode, outcomes(done)) == (1, {**expected, "plain/b": "PASSED"})
    assert "the score 0.8 is below min_score 0.9" in done.stdout
    assert outcomes(project.pytest("--markscheme", "--lf")) == expected


def test_marking_a_failing_case_does_not_turn_its_run_green(project):
    project.suite("s", {"a": "0"})
    project.write("conftest.py", "def pytest_itemcollected(item): item.add_marker('xfail')")
    done = project.pytest("--markscheme")
    assert (done.returncode, outcomes(done)) == (1, {"s/a": "XFAIL"})


@pytest.mark.parametrize(
    ("files", "flags", "code", "message"),
    [
        ({}, [], 4, "There is no suite in"),
        ({".agents/evals/s.md": "| ID | Prompt |\n|-|-|\n| a |"}, ["-k", "own"], 2, "s.md:"),
        ({"markscheme.toml": "concurency = 1"}, [], 4, "Did you mean 'concurrency'?"),
        ({}, ["-n", "2"], 4, "can't run under pytest-xdist"),
    ],
)
def test_what_cannot_run_is_never_green(project, files, flags, code, message):
    for name, text in {"test_own.py": "def test_own(): pass", **files}.items():
        project.write(name, text)
    done = project.pytest("--markscheme", *flags)
    assert (done.returncode, message in done.stdout) == (code, True), done.stdout


def test_ctrl_c_stops_the_run(project):
    project.suite("s", {"a": "hang"})
    with project.start_pytest("--markscheme") as process:
        wait_until((project.path / "asked").exists)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    assert (process.returncode, project.kernel().find_run("s@latest").status) == (2, "stopped")
