import contextlib
import os
import sqlite3
import subprocess

import pytest

import markscheme as ms
from markscheme_plugins.releases import Releases
from support.releases import refusal


def test_rollback_drops_the_split_then_only_goes_back_past_any_gate(project):
    project.add("a", "b", "c", current=True)
    project.split("support", {1: 10, 3: 90})
    project.set_gate("support", "quiz")
    states = [project.rollback("support").after for _ in range(3)]
    assert [(state.current, state.traffic) for state in states] == [(3, {}), (2, {}), (1, {})]
    assert "nothing left" in refusal("NOTHING_TO_ROLL_BACK", project.rollback, "support").message


def test_a_version_that_was_rolled_back_is_not_returned_to(project):
    project.add("a", "b", current=True)
    project.rollback("support")
    project.add("c", "c", current=True)
    assert project.rollback("support").after.current == 1
    refusal("NOTHING_TO_ROLL_BACK", project.rollback, "support")


def test_history_has_each_change_and_refusal_and_nothing_else(project):
    project.add("a", "a b", current=True)
    project.use("support@2")
    project.set_gate("support", "quiz")
    project.set_gate("support", "quiz")
    refusal(ms.EVAL_GATE_FAILED, project.check, "support@1")
    refusal(ms.EVAL_GATE_FAILED, project.use, "support@1")
    project.remove_gate("support")
    project.split("support", {1: 5, 2: 95})
    project.split("support", {2: 95, 1: 5})
    project.rollback("support")
    history = project.history("support")
    assert [(entry.action, entry.refused) for entry in history] == [
        ("version add", False),
        ("version add", False),
        ("gate set", False),
        ("version use", True),
        ("gate remove", False),
        ("traffic", False),
        ("rollback", False),
    ]
    assert "support@1 has no verdict" in history[3].detail
    assert history[3].before == history[3].after
    assert history[-1].before == {"current": 2, "traffic": {"1": 5, "2": 95}, "gate": None}
    assert all(entry.actor == "tester" and entry.time.endswith("Z") for entry in history)
    assert project.history("assistant") == []


@pytest.mark.parametrize("statement", ["DELETE FROM history", "UPDATE history SET actor = 'x'"])
def test_history_is_append_only(project, statement):
    project.add("a")
    database = contextlib.closing(sqlite3.connect(project.database))
    with database as connection, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        connection.execute(statement)


def test_the_actor_is_the_first_that_is_named(project, monkeypatch):
    def actor(**options):
        return Releases(project.kernel(), **options).actor

    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("MARKSCHEME_ACTOR", "")
    monkeypatch.setenv("LOGNAME", "system")
    assert actor() == "system"
    for arguments in (["init", "-q"], ["config", "user.name", "Ada L"]):
        subprocess.run(["git", *arguments], cwd=project.workspace.path, check=True)
    assert actor() == "Ada L"
    monkeypatch.setenv("MARKSCHEME_ACTOR", "ci")
    assert (actor(), actor(actor="grace")) == ("ci", "grace")
