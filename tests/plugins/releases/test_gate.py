import asyncio
import shutil
import threading

import pytest

import markscheme as ms
from support.releases import SUITE, refusal

NO_REGRESSION = {"no_regression_vs_current": True}
ROUTES = {
    "use": lambda project: project.use("support@2"),
    "add": lambda project: project.add_version("support", current=True),
    "traffic": lambda project: project.split("support", {1: 90, 2: 10}),
    "check": lambda project: project.check("support@2"),
}


def gated(project, candidate, rule=None, required=True):
    """Version 1 is current and scores 0.75, with no verdict yet. Version 2 is the candidate."""
    project.write_suite(rule=rule)
    project.add("a b c", current=True)
    project.add(candidate)
    project.set_gate("support", "quiz", required=required)


def refused(project, call, *args, **options):
    before = project.state("support")
    error = refusal(ms.EVAL_GATE_FAILED, call, *args, **options)
    assert project.state("support") == before
    assert error.admission.next_command in error.message
    return error


def evaluated(project):
    return [name for run in reversed(list(project.kernel().runs())) for name in run.start.agents]


@pytest.mark.parametrize("agents", [[], ["support", "other"], ["support@current"]])
def test_a_suite_that_names_this_agent_or_none_can_gate(project, agents):
    project.write_suite(agents=agents)
    assert project.set_gate("support", "quiz").after.gate.required
    assert project.remove_gate("support").after.gate is None


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"agents": ["other"]}, "names other agents"),
        ({"cases": [{"input": "a", "expected": "yes", "scope": "warn"}]}, "can fail"),
        ({"rule": {"min_score": 0}}, "can fail"),
    ],
)
def test_a_suite_that_cannot_speak_for_the_agent_is_refused(project, keys, why):
    gated(project, "a b c d")
    project.write_suite(**keys)
    assert why in refusal(ms.INVALID_ARGUMENT, project.set_gate, "support", "quiz").message
    project.run(2)
    assert why in refused(project, project.promote, "support@2").message


def test_a_gate_needs_an_agent_and_a_sound_suite_in_the_workspace(project):
    refusal(ms.EVAL_NOT_FOUND, project.set_gate, "nobody", "quiz")
    refusal(ms.EVAL_NOT_FOUND, project.set_gate, "support", "nothing")
    copy = shutil.copy(project.workspace.path / SUITE, project.workspace.path)
    refusal(ms.INVALID_ARGUMENT, project.set_gate, "support", copy)
    project.write_suite(graders=["exakt"])
    assert refusal(ms.EVAL_NOT_RUNNABLE, project.set_gate, "support", "quiz").problems


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_every_route_needs_a_valid_pass(project, route):
    gated(project, "a b")
    error = refused(project, route, project)
    assert "has no verdict" in error.message and error.admission.cause == "no_verdict"
    project.write_suite(rule={"min_score": 0.75})
    run = project.run(2)
    error = refused(project, route, project)
    assert "2 of 4" in error.message and error.message.endswith(f"markscheme report {run.id}")
    assert error.admission.cause == "failed"
    project.write_suite()
    error = refused(project, route, project)
    assert "void" in error.message and error.admission.cause == "void"
    project.run(2)
    route(project)
    assert project.check("support@2").admitted


def test_a_deleted_suite_shuts_the_gate(project):
    gated(project, "a b")
    project.run(2)
    (project.workspace.path / SUITE).unlink()
    error = refused(project, project.use, "support@2")
    assert "no suite 'quiz'" in error.message and error.admission.cause == "bad_suite"
    assert project.verdict(2) is None


def test_a_pass_on_another_suite_does_not_count(project):
    gated(project, "a b")
    shutil.copy(project.workspace.path / SUITE, project.workspace.path / ".agents/evals/other.yaml")
    assert project.kernel().run("other", agents=["support@2"]).status == "passed"
    refused(project, project.use, "support@2")


def test_a_refused_new_version_is_not_added_and_the_advice_adds_it(project):
    gated(project, "a b")
    project.write_agent("a b c d")
    error = refused(project, project.add_version, "support", current=True)
    assert len(project.status("support").versions) == 2
    expected = "markscheme version add support && markscheme promote support@3"
    assert error.admission.next_command == expected
    assert error.admission.cause == "not_added"


def test_a_canary_is_not_advised_to_take_all_the_traffic(project):
    gated(project, "a b")
    error = refused(project, project.split, "support", {1: 90, 2: 10})
    assert error.admission.next_command == "markscheme eval quiz --agent support@2"


def test_the_current_version_needs_no_verdict(project):
    gated(project, "a b")
    project.use("support@1")
    project.promote("support@1")
    assert project.split("support", {1: 100, 2: 0}).after.traffic == {1: 100}
    assert evaluated(project) == []


def test_an_optional_gate_only_warns(project):
    gated(project, "a", required=False)
    change = project.promote("support@2")
    assert change.after.current == 2 and "failed" in change.admissions[0].reason
    assert "despite the optional gate" in project.history("support")[-1].detail


@pytest.mark.parametrize(
    ("candidate", "tolerance", "admitted"),
    [("b c d", 0, True), ("a b", 0, False), ("a b", 0.24, False), ("a b", 0.25, True)],
)
def test_the_score_must_reach_the_current_ones(project, candidate, tolerance, admitted):
    gated(project, candidate, {**NO_REGRESSION, "tolerance": tolerance})
    project.run(2)
    error = refused(project, project.use, "support@2")
    assert error.admission.next_command == "markscheme eval quiz --agent support@1"
    assert error.admission.cause == "no_baseline"
    project.run(1)
    if admitted:
        assert project.use("support@2").after.current == 2
    else:
        found = refused(project, project.use, "support@2").admission
        assert (found.cause, found.comparison.broke) == ("regression", ["c"])
        assert "noise" in "\n".join(found.comparison.lines())


def test_verdicts_outlive_their_logs(project, home):
    gated(project, "a b", NO_REGRESSION)
    project.run(1, 2)
    shutil.rmtree(home / "runs")
    assert "below the current" in refused(project, project.use, "support@2").message


def test_promote_runs_nothing_for_a_valid_pass(project):
    gated(project, "a b")
    project.run(2)
    assert project.promote("support@2").after.current == 2
    assert evaluated(project) == ["support@2"]


@pytest.mark.parametrize("without_baseline", [False, True])
def test_promote_evaluates_both_while_the_current_is_at_hand(project, without_baseline):
    gated(project, "a b", NO_REGRESSION)
    refused(project, project.promote, "support@2", without_baseline=without_baseline)
    assert evaluated(project) == ["support@2", "support@1"]
    project.add("a b c d")
    assert project.promote("support@3").after.current == 3
    assert evaluated(project)[2:] == ["support@3"]


def test_promote_goes_no_further_after_a_failure(project):
    gated(project, "a", NO_REGRESSION)
    refused(project, project.promote, "support@2")
    assert evaluated(project) == ["support@2"]


def test_a_stopped_promote_changes_nothing(project):
    gated(project, "a b", required=False)
    (stop := threading.Event()).set()

    def evaluate(suite, version):
        return project.kernel().arun(suite, agents=[version.name], stop=stop)

    refusal("STOPPED", project.promote, "support@2", evaluate=evaluate)
    assert project.state("support").current == 1


def then(project, meanwhile):
    async def evaluate(suite, version):
        run = await project.kernel().arun(suite, agents=[version.name])
        await asyncio.to_thread(meanwhile, version)
        return run

    return evaluate


def test_promote_notices_the_suite_moving(project):
    gated(project, "a b")
    evaluate = then(project, lambda version: project.write_suite("abcde"))
    assert "void" in refused(project, project.promote, "support@2", evaluate=evaluate).message


def test_promote_notices_the_current_version_moving(project):
    gated(project, "b c d", NO_REGRESSION)
    project.add("a b c d")
    evaluate = then(project, lambda version: version.number == 1 and project.promote("support@3"))
    error = refusal(ms.EVAL_GATE_FAILED, project.promote, "support@2", evaluate=evaluate)
    assert error.admission.baseline.version == project.state("support").current == 3
