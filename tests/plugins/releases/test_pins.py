"""Code that lives outside a snapshot."""

import os
import subprocess

import pytest

import markscheme as ms
from support.plugins import plugin
from support.releases import refusal
from support.server import Reply

KINDS = {
    "python": {
        "keys": {"target": "bot:answer"},
        "files": {"bot.py": "from word import WORD\nanswer = lambda prompt: WORD"},
        "sibling": ("word.py", "WORD = 'yes'\n"),
    },
    "command": {
        "keys": {"command": ["sh", ".agents/agents/bot.sh"]},
        "files": {".agents/agents/bot.sh": ". .agents/agents/word.sh; printf $WORD"},
        "sibling": (".agents/agents/word.sh", "WORD=yes\n"),
    },
}


class Code:
    def __init__(self, project, runner, in_git):
        self.project, self.in_git, kind = project, in_git, KINDS[runner]
        self.sibling, self.text = kind["sibling"]
        for name, text in {**kind["files"], self.sibling: self.text}.items():
            project.write(name, text)
        project.write_agent(runner=runner, **kind["keys"])
        project.write("cases.csv", "prompt,expected\na,yes\n")
        project.write_suite(cases="cases.csv")
        self.git("init")
        self.commit()

    def git(self, *arguments):
        if not self.in_git:
            return None
        who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        options = {"cwd": self.project.workspace.path, "capture_output": True, "text": True}
        return subprocess.run(["git", *who, *arguments], check=True, **options).stdout.strip()

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "Work")

    def edit(self, more="# edited\n"):
        self.project.write(self.sibling, self.text + more)

    def gets_a_verdict(self, number=1):
        run = self.project.run(number)
        assert run.status == "passed"
        verdict = self.project.verdict(number)
        return verdict is not None and verdict.run == run.id


@pytest.fixture(autouse=True)
def plain_git(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture(params=[(runner, git) for runner in KINDS for git in (True, False)], ids=str)
def code(request, project):
    return Code(project, *request.param)


def test_an_edited_sibling_gives_no_verdict_committed_or_not(project, code):
    pin = project.add_version("support")[0].pin
    assert (pin.commit, pin.uncommitted) == (code.git("rev-parse", "HEAD"), False)
    code.edit()
    assert not code.gets_a_verdict()
    assert project.said("No verdict is recorded for support@1. The code has changed")
    assert project.said("It was commit") == code.in_git
    code.commit()
    assert not code.gets_a_verdict()
    assert project.add_version("support")[0].number == 2
    code.edit("")
    assert code.gets_a_verdict()


def test_what_is_not_the_agents_code_keeps_its_verdicts_coming(project, code):
    code.edit()
    project.write("extra.py", "NEW = 1")
    pin = project.add_version("support")[0].pin
    assert bool(pin.commit and pin.uncommitted) == code.in_git
    code.commit()
    assert code.gets_a_verdict()
    project.write("cases.csv", "prompt,expected\nb,yes\n")
    project.write_suite(cases="cases.csv", rule={"min_score": 1})
    project.write("README.md", "About")
    code.commit()
    for name in ("run.jsonl", "agent.log", "reports/junit.xml", "reports/report.html"):
        project.write(name, "written by a run")
    assert code.gets_a_verdict()
    assert project.add_version("support")[1] is False


def test_a_tracked_file_of_any_kind_is_code(project):
    project.write("prompt.txt", "Be kind.")
    code = Code(project, "python", in_git=True)
    project.add_version("support")
    (project.workspace.path / "prompt.txt").unlink()
    assert not code.gets_a_verdict()


def test_a_committed_home_is_not_code(project, monkeypatch):
    monkeypatch.setenv("MARKSCHEME_HOME", str(project.workspace.path / "state"))
    code = Code(project, "python", in_git=True)
    project.add_version("support")
    code.commit()
    assert code.gets_a_verdict()


def test_an_edit_during_the_run_gives_no_verdict(project):
    code = Code(project, "command", in_git=False)
    project.add_version("support")

    class Editor:
        def record(self, event):
            if isinstance(event, ms.ResultScored):
                code.edit()

    project.plug_in(plugin(recorders={"editor": Editor()}))
    assert not code.gets_a_verdict()


def test_a_run_that_met_other_code_gives_none_when_resumed(project):
    code = Code(project, "command", in_git=False)
    project.add_version("support")
    code.edit()
    run = project.run(1)
    code.edit("")
    assert project.run(1, resume=run).status == "passed"
    assert project.verdict(1) is None


def test_modules_imported_for_one_version_earn_nothing_for_the_next(project):
    code, kernel = Code(project, "python", in_git=False), project.kernel()
    project.add_version("support")
    kernel.run("quiz", agents=["support@1"])
    code.edit("WORD = 'no'\n")
    project.add_version("support")
    kernel.run("quiz", agents=["support@2"])
    assert project.verdict(1).passed and not project.verdict(2).passed


def test_modules_imported_for_the_working_copy_earn_nothing_for_a_version(project):
    code, kernel = Code(project, "python", in_git=False), project.kernel()
    assert kernel.run("quiz", agents=["support"]).status == "passed"
    code.edit("WORD = 'no'\n")
    project.add_version("support")
    kernel.run("quiz", agents=["support@1"])
    assert not project.verdict(1).passed


def test_promote_does_not_evaluate_code_that_is_gone(project):
    code = Code(project, "python", in_git=True)
    project.add_version("support")
    project.set_gate("support", "quiz")
    code.edit()
    error = refusal(ms.EVAL_GATE_FAILED, project.promote, "support@1")
    assert "can't be evaluated" in error.message and error.admission.cause == "code_gone"
    assert list(project.kernel().runs()) == []
    assert project.ask("support@1", "a").succeeded and project.said("The code has changed")


def test_without_baseline_is_for_a_current_version_whose_code_is_gone(project):
    code = Code(project, "python", in_git=True)
    project.write_suite(cases="cases.csv", rule={"no_regression_vs_current": True})
    project.add_version("support", current=True)
    project.set_gate("support", "quiz")
    code.edit("WORD = 'no'\n")
    project.add_version("support")
    error = refusal(ms.EVAL_GATE_FAILED, project.promote, "support@2", without_baseline=True)
    assert "support@2 failed" in error.message

    code.edit()
    project.add_version("support")
    error = refusal(ms.EVAL_GATE_FAILED, project.promote, "support@3")
    assert "no longer at hand" in error.message and error.admission.cause == "baseline_gone"
    assert error.admission.next_command == "markscheme promote support@3 --without-baseline"
    assert project.promote("support@3", without_baseline=True).after.current == 3
    assert "--without-baseline" in project.history("support")[-1].detail


@pytest.fixture
def service(project, server):
    project.write(
        ".agents/agents/support.md",
        f"""
        ---
        runner: http
        url: {server.url}/chat
        body: {{q: "{{{{prompt}}}}", code: 007, top: 1.10, stream: false, day: 2026-01-01}}
        answer: $.text
        revision: $.build
        ---
        """,
    )
    server.script(build(41))
    return server


def build(number):
    return {"text": "yes", "build": number}


def test_a_service_is_pinned_by_its_revision(project, service):
    assert project.add_version("support")[0].pin.revision == "41"
    service.script(build(42))
    assert project.run(1).status == "passed" and project.verdict(1) is None
    assert project.said("reports revision 42, and support@1 is revision 41")
    assert project.add_version("support")[0].number == 2
    project.run(1, 2)
    assert project.verdict(1) is None and project.verdict(2).passed


def test_a_version_sends_the_request_that_its_file_did(project, service):
    project.add_version("support", revision="41")
    assert service.requests == []
    for agent in ("support", "support@1"):
        project.kernel().run("quiz", agents=[agent], cases=["a"])
    assert service.requests[0].body == service.requests[1].body


def test_a_deploy_in_the_middle_of_a_run_gives_no_verdict(project, service):
    project.add_version("support")
    service.script(build(41), build(41), build(42), build(41))
    assert project.run(1).status == "passed" and project.verdict(1) is None


def test_a_service_that_is_down_is_not_frozen(project, service):
    service.script(Reply({}, 500))
    assert "--revision" in refusal(ms.EVAL_NOT_RUNNABLE, project.add_version, "support").message


def test_a_replaced_service_is_a_baseline_no_longer_at_hand(project, service):
    project.write_suite(rule={"no_regression_vs_current": True})
    project.add_version("support", current=True)
    project.set_gate("support", "quiz")
    service.script(build(42))
    project.add_version("support")
    assert "no longer at hand" in refusal(ms.EVAL_GATE_FAILED, project.promote, "support@2").message
    assert project.promote("support@2", without_baseline=True).after.current == 2


def test_a_long_lived_kernel_judges_a_version_on_its_own_data(project):
    code, write = Code(project, "python", in_git=True), project.workspace.write
    word = "import pathlib\nWORD = pathlib.Path(__file__).with_name('word.txt').read_text()"
    project.write("word.py", word)
    write("word.txt", "no")
    code.commit()
    project.add_version("support")
    assert project.kernel().run("quiz", agents=["support"]).status == "failed"
    write("word.txt", "yes")
    assert project.kernel().run("quiz", agents=["support"]).status == "passed"
    assert project.run(1).status == "passed"
    assert project.verdict(1) is None
    write("word.txt", "no")
    assert project.run(1).status == "failed"
    assert project.verdict(1).passed is False
