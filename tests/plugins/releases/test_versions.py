import shutil

import pytest

import markscheme as ms
from support.releases import SECRET, refusal

SKILL = ".agents/skills/tone/SKILL.md"


def test_content_is_numbered_once(project):
    first, is_new, change = project.add_version("support", note="first")
    assert (first.name, first.note, first.actor, is_new) == ("support@1", "first", "tester", True)
    assert change.after.current is None
    project.add("a")
    project.write_agent("a b c d", description="Only described anew")
    again, is_new, change = project.add_version("support", note="other", current=True)
    assert (again, is_new, change.after.current) == (first, False, 1)
    assert len(project.status("support").versions) == 2


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "lab/large"},
        {"temperature": 0.5},
        {"tools": []},
        {"skills": ["tone"]},
        {"timeout_seconds": 9},
        {"max_model_calls": 2},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_each_setting_makes_a_new_version(project, keys):
    project.write(SKILL, "Be kind.")
    project.add("a")
    project.write_agent("a", **keys)
    assert project.add_version("support")[0].number == 2
    assert any(line.startswith("+") for line in project.diff("support@1", "support@2")[2:])


def test_a_skills_text_and_the_default_model_are_content(project):
    project.write_agent("a", skills=["tone"])
    for text in ("Be kind.", "Be brief."):
        project.write(SKILL, text)
        project.add_version("support")
    project.configure(default="large")
    assert project.add_version("support")[0].number == 3
    assert {"-Be kind.", "+Be brief."} <= set(project.diff("support@1", "support@2"))
    assert {"-model: lab/small", "+model: lab/large"} <= set(project.diff("support@2"))
    assert project.diff("support@3") == []


def test_a_version_outlives_its_files_skills_and_default_model(project):
    def answers(agent):
        return project.kernel().run("quiz", agents=[agent]).results[0].answers[0].text

    project.write(SKILL, "Be kind.")
    project.write_agent("echoes", skills=["tone"], temperature=0.25, stop=["007"])
    then = answers("support")
    assert all(part in then for part in ("small", "0.25", "'007'", "Be kind."))
    project.add_version("support", current=True)

    project.write(SKILL, "Be rude.")
    project.write_agent("echoes anew", skills=["tone"])
    project.configure(default="large")
    assert answers("support") != then == answers("support@1")

    for folder in ("agents", "skills"):
        shutil.rmtree(project.workspace.path / ".agents" / folder)
    project.write("markscheme.toml", 'plugins = ["model.py"]')
    assert answers("support@1") == answers("support@current") == then
    assert project.ask("support", "a").answer == then


def test_a_suite_can_name_a_version(project):
    project.add("a", "a b c d", current=True)
    project.write_suite(agents=["support@1", "support@current", "support@2"])
    outcomes = project.kernel().run("quiz").outcomes
    assert [(o.agent, o.score) for o in outcomes] == [("support@1", 0.25), ("support@2", 1)]


@pytest.mark.parametrize(
    ("reference", "code", "hint"),
    [
        ("support@2", ms.EVAL_NOT_FOUND, "The newest is support@1"),
        ("support@0", ms.EVAL_NOT_FOUND, "The newest is support@1"),
        ("support@current", ms.EVAL_NOT_FOUND, "None is current"),
        ("suport@1", ms.EVAL_NOT_FOUND, "support"),
        ("support", ms.INVALID_ARGUMENT, "AGENT@N"),
        ("support@" + "9" * 30, ms.INVALID_ARGUMENT, "AGENT@N"),
    ],
)
def test_a_bad_reference_says_what_to_write(project, reference, code, hint):
    project.add("a")
    assert hint in refusal(code, project.use, reference).message


def test_a_version_that_does_not_exist_never_passes(project):
    run = project.run(1)
    assert (run.status, run.counts["error"]) == ("failed", 4)


def test_what_cannot_be_frozen_is_refused(project):
    refusal(ms.EVAL_NOT_FOUND, project.add_version, "nobody")
    refusal(ms.INVALID_ARGUMENT, project.add_version, "support@1")
    refusal(ms.INVALID_ARGUMENT, project.add_version, "support", revision="r1")
    project.write("markscheme.toml", 'plugins = ["model.py"]')
    assert "has no model" in refusal(ms.INVALID_ARGUMENT, project.add_version, "support").message
    project.write_agent("a", model="lab/small", temprature=0)
    refusal(ms.INVALID_ARGUMENT, project.add_version, "support")
    assert project.history("support") == []


def test_secrets_are_masked_in_notes_and_diffs(project):
    project.add("a")
    project.write_agent(f"The key is {SECRET}")
    version, _new, _change = project.add_version("support", note=f"rotated {SECRET}")
    for text in (version.note, "\n".join(project.diff("support@1", "support@2"))):
        assert "[secret:" in text and SECRET not in text
    assert SECRET in project.kernel().agent("support@2").instructions
