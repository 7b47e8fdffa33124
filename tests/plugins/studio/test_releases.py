"""An agent's Quality, Traffic, Runs and History tabs, in a browser."""

import pytest
from playwright.sync_api import expect

from support.browser import assert_accessible, follow, press, screenshot
from support.releases import Project
from support.service import serve_thread

AGENT = "/agents/support"


@pytest.fixture
def project(workspace):
    project = Project(workspace)
    project.write_suite(agents=["support"], rule={"no_regression_vs_current": True})
    return project


def confirmed(page, scope, name):
    press(scope, name)
    press(page.get_by_role("dialog"), name)


def version(page, number):
    return page.get_by_role("listitem", name=f"Version {number}")


def release(project, client, *instructions):
    """Add a version with each of these instructions, and make the first current."""
    for place, text in enumerate(instructions):
        project.write_agent(text)
        client.post(f"{AGENT}/versions", json={"current": place == 0}).raise_for_status()


def test_a_refusal_leads_to_the_next_step_and_a_promotion_can_be_stopped(studio, project):
    studio.allow(409)
    with serve_thread(project.workspace) as service:
        release(project, service.client, "a b c")
        project.write_agent("a b")
        page = studio.open(service, f"#{AGENT}/quality")
        press(page, "Add version")
        page.get_by_label("Note").fill("<i>Shorter</i>")
        page.keyboard.press("Enter")
        expect(version(page, 2)).to_contain_text("<i>Shorter</i>")
        press(version(page, 2), "Changes")
        expect(page.get_by_role("dialog")).to_contain_text("-a b c+a b")
        screenshot(page, "quality-changes")
        press(page, "Close")
        press(page, "Set a gate")
        press(page, "Set gate")
        expect(page.get_by_role("button", name="Change gate")).to_be_focused()

        confirmed(page, version(page, 2), "Make current")
        refusal = page.get_by_role("alert")
        expect(refusal).to_contain_text("Version 2 has not been evaluated on quiz.")
        press(refusal, "Evaluate and promote")
        expect(refusal).to_contain_text("Cases that broke: c")
        expect(refusal).to_contain_text("scores 0.5 on quiz, too far below")
        expect(refusal).not_to_contain_text("markscheme")
        expect(version(page, 1)).to_contain_text("3 of 4 cases on quiz")
        assert_accessible(page)
        screenshot(page, "quality-refused")
        follow(page, "See the run")
        cases = page.get_by_role("list", name="Cases side by side").get_by_role("button")
        expect(cases).to_have_count(4)
        screenshot(page, "quality-run")
        page.get_by_label("Show").select_option("Broke")
        expect(cases).to_have_text(["ccBrokeVersion 1 (current)PassyesVersion 2Failno"])
        cases.click()
        expect(page.get_by_role("heading", name="Version 2", exact=True)).to_be_visible()
        assert_accessible(page)
        screenshot(page, "quality-run-open")

        project.write_agent("a b c hangs")
        service.client.post(f"{AGENT}/versions")
        follow(page, "All versions")
        confirmed(page, version(page, 3), "Promote")
        expect(page.get_by_text("3 of 4 results in")).to_be_visible()
        screenshot(page, "quality-promoting")
        page.reload()
        expect(page.get_by_role("link", name="Running quiz on version 3")).to_be_visible()
        press(page, "Stop")
        expect(page.get_by_text("The run was stopped, and nothing has changed.")).to_be_visible()
        expect(version(page, 3)).to_contain_text("Not evaluated")

        press(page, "Change gate")
        page.get_by_label("Required").uncheck()
        press(page, "Set gate")
        confirmed(page, version(page, 2), "Promote")
        expect(page.get_by_text("The gate is optional, and only warns")).to_be_visible()
        expect(version(page, 2).get_by_text("Current", exact=True)).to_be_visible()
        confirmed(page, page, "Remove gate")
        expect(page.get_by_text("There is no gate")).to_be_visible()
        follow(page, "History")
        for sentence in (
            "tester removed the gate, which was quiz.",
            "tester promoted version 2.",
            "tester tried to promote a version.",
            "tester made quiz the required gate.",
            "tester added version 1 and made it current.",
        ):
            expect(page.get_by_text(sentence)).to_be_visible()
        screenshot(page, "history")
        page.close()


def test_a_canary_its_real_runs_and_a_rollback(studio, project):
    studio.allow(409, 412)
    with serve_thread(project.workspace) as service:
        client = service.client
        release(project, client, "a b c", "a b c d")
        project.write_suite(agents=["support"])
        client.put(f"{AGENT}/gate", json={"suite": "quiz"})
        for number in range(21):
            run = {"version": 2, "succeeded": number > 0, "cost": 0.01, "input": f"e{number}"}
            client.post(f"{AGENT}/real-runs", json={**run, "answer": "<img src=x>"})
        page = studio.open(service, f"#{AGENT}/traffic")

        def split():
            page.get_by_label("Share of version 1").fill("90")
            expect(page.get_by_text("The shares add up to 90%")).to_be_visible()
            page.get_by_label("Share of version 2").fill("10")
            press(page, "Save split")

        expect(version(page, 2)).to_contain_text("Real runs21Succeeded95.2%Cost$0.21")
        split()
        expect(page.get_by_role("alert").get_by_role("button")).to_have_text(["Evaluate version 2"])
        screenshot(page, "traffic-refused")
        press(page, "Evaluate version 2")
        expect(page.get_by_text("has no run of quiz to set this one beside")).to_be_visible()
        follow(page, "Agent")
        expect(page.get_by_role("list", name="Evals")).to_contain_text("Passedon support@2")
        follow(page, "Traffic")
        split()
        expect(page.get_by_text("Version 2: 10%")).to_be_visible()
        assert_accessible(page)
        screenshot(page, "traffic")

        follow(page, "Runs")
        runs = page.get_by_role("list", name="Real runs").get_by_role("listitem")
        expect(runs).to_have_count(20)
        screenshot(page, "real-runs")
        follow(page, "Older")
        expect(runs).to_have_count(1)
        press(runs, "Add to eval suite")
        expect(page.get_by_label("Expected answer")).to_have_value("")  # that run failed
        page.get_by_label("Expected answer").fill("no")
        screenshot(page, "real-run-add")
        press(page, "Add case")
        expect(page.get_by_text("The verdict of support@2 is now void.")).to_be_visible()
        added = client.get("/evals/quiz").json()["cases"][-1]
        assert (added["prompt"], added["expected"]) == ("e0", "no")

        follow(page, "Traffic")
        expect(version(page, 2)).to_contain_text("Void")
        press(page, "Roll back")
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("The split will end, and version 1 will get all the traffic")
        client.delete(f"{AGENT}/gate")
        client.post(f"{AGENT}/versions/2/use")
        press(dialog, "Roll back")
        expect(dialog).to_contain_text("Version 1 will get all the traffic, in place of version 2.")
        assert client.get(f"{AGENT}/status").json()["current"] == 2
        screenshot(page, "rollback")
        press(dialog, "Roll back")
        expect(page.get_by_text("Version 1: 100%")).to_be_visible()
        press(page, "Roll back")
        expect(dialog).to_contain_text("Nothing to roll back")
        page.close()
