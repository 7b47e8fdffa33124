"""Studio from end to end, against `markscheme serve`, with axe-core on each screen on the way."""

import json
import re
import threading

from playwright.sync_api import expect

from support.browser import assert_accessible, follow, press, screenshot
from support.drafting import proposal, reply
from support.releases import Project
from support.server import completion
from support.service import serve_process

MARKUP = "<img src=x onerror=\"document.title='owned'\"><script>alert(1)</script><h1>No idea</h1>"
BETTER = "Answer every question, even the fourth."


class Models:
    """An agent that misses question 4 until it is refined, and answers that only when let."""

    def __init__(self):
        self.may_answer = threading.Event()

    def __call__(self, request):
        model, messages = request.json["model"], request.json["messages"]
        return completion(getattr(self, model)(messages[0]["content"], messages[-1]["content"]))

    def agent(self, instructions, prompt):
        if "4" in prompt and self.may_answer.wait(120) and BETTER not in instructions:
            return MARKUP
        return f"It is answer {prompt[-2]}."

    def judge(self, _system, prompt):
        return json.dumps({"reason": "<b>Judged.</b>", "score": int("No idea" not in prompt)})

    def writer(self, _system, prompt):
        if "No idea" in prompt:
            return json.dumps({"reason": "It gave up.", "instructions": BETTER})
        return reply(*map(proposal, range(5)))


def look(page, name):
    assert_accessible(page)
    screenshot(page, f"journey-{name}")


def version(page, number):
    return page.get_by_role("listitem", name=f"Version {number}")


def test_agent_draft_save_run_refine_run_again(studio, workspace, server):
    server.script(models := Models())
    roles = {"default": "agent", "judge": "judge", "draft": "writer"}
    config = "".join(f'models.{role} = "openai/{name}"\n' for role, name in roles.items())
    workspace.write("markscheme.toml", config)
    agent_file = workspace.path / ".agents/agents/support.md"
    env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "a-key-for-the-scripted-server"}
    with serve_process(workspace, env=env) as service:
        page = studio.open(service)
        expect(page.get_by_text("No agents of your own yet")).to_be_visible()
        look(page, "no-agents")
        follow(page, "Write your first agent")
        page.get_by_label("Name").fill("support")
        page.get_by_label("Instructions").fill("Be brief.")
        press(page, "Save")
        expect(page.get_by_text("No suite checks this agent")).to_be_visible()
        look(page, "agent")
        assert (agent_file.read_text(), server.requests) == ("Be brief.\n", [])

        follow(page, "Evals")
        expect(page.get_by_role("heading", name="Uncovered agents")).to_be_visible()
        look(page, "uncovered")
        press(page, "Draft evals")
        expect(page.get_by_text("5 cases were drafted")).to_be_visible()
        run = page.get_by_role("button", name="Run", exact=True)
        expect(run).to_be_disabled()
        expect(run).to_have_accessible_description("Save your changes before you run it.")
        look(page, "draft")
        assert service.client.get("/evals").json() == []
        press(page, "Save")
        run.click()

        progress = page.get_by_role("progressbar", name="Results so far")
        expect(progress).to_have_attribute("aria-valuenow", "4")
        page.reload()
        expect(progress).to_have_attribute("aria-valuenow", "4")
        expect(page.get_by_role("button", name="Stop", exact=True)).to_be_enabled()
        look(page, "running")
        models.may_answer.set()
        expect(page.locator(".run-verdict")).to_have_text("Failed")
        page.get_by_role("button", name=" case-4 ").click()
        expect(page.get_by_text(MARKUP, exact=True).first).to_be_visible()
        expect(page.get_by_text("<b>Judged.</b>").first).to_be_visible()
        assert page.locator(".panel :is(img, script, h1, b)").count() == 0

        press(page, "Refine its instructions")
        expect(page.get_by_role("region", name="Refine support")).to_contain_text(
            f"-Be brief.+{BETTER}"
        )
        look(page, "failed")
        assert agent_file.read_text() == "Be brief.\n"
        press(page, "Use")
        expect(page.get_by_text("Saved the instructions of support")).to_be_visible()
        assert agent_file.read_text() == f"{BETTER}\n"
        assert len(service.client.get("/runs").json()) == 1
        press(page, "Run again")
        expect(page.locator(".run-verdict")).to_have_text("Passed")
        expect(page.get_by_role("region", name="Refine support")).to_have_count(0)
        follow(page, "Compare with the run before")
        expect(page.get_by_text("1 case was fixed")).to_be_visible()
        look(page, "compared")
        press(page, "Back")
        expect(page.get_by_role("listitem")).to_have_text([re.compile("5 cases.*Passed1.00")])
        look(page, "passed")
        page.close()
    runs = workspace.kernel().runs("support")
    assert [(one.status, one.score) for one in runs] == [("passed", 1.0), ("failed", 0.8)]


def test_version_gate_refusal_promote_canary_rollback(studio, workspace):
    studio.allow(409)
    project = Project(workspace)
    project.write_agent("a b c")
    project.write_suite(agents=["support"], rule={"no_regression_vs_current": True})
    with serve_process(workspace) as service:
        page = studio.open(service, "#/agents/support/quality")
        dialog, refusal = page.get_by_role("dialog"), page.get_by_role("alert")

        def confirmed(scope, name):
            press(scope, name)
            press(dialog, name)

        def add_version(number, instructions):
            project.write_agent(instructions)
            confirmed(page, "Add version")
            expect(version(page, number)).to_be_visible()

        def served_by():
            names = {"names": [f"user-{n}" for n in range(100)]}
            routes = service.client.post("/agents/support/route", json=names).json()
            return {route["version"] for route in routes}

        add_version(1, "a b c")
        confirmed(version(page, 1), "Make current")
        expect(version(page, 1).get_by_text("Current", exact=True)).to_be_visible()
        press(page, "Set a gate")
        expect(dialog.get_by_label("Required")).to_be_checked()
        look(page, "gate")
        press(dialog, "Set gate")
        expect(page.get_by_role("button", name="Change gate")).to_be_focused()

        add_version(2, "a b")
        confirmed(version(page, 2), "Make current")
        expect(refusal).to_contain_text("Version 2 has not been evaluated on quiz.")
        assert service.client.get("/runs").json() == []
        press(refusal, "Evaluate and promote")
        expect(refusal).to_contain_text("scores 0.5 on quiz, too far below")
        expect(refusal).to_contain_text("Cases that broke: c")
        expect(refusal).not_to_contain_text("markscheme")
        expect(version(page, 1)).to_contain_text("3 of 4 cases on quiz")
        look(page, "refused")
        assert served_by() == {1}
        follow(page, "See the run")
        cases = page.get_by_role("list", name="Cases side by side").get_by_role("button")
        expect(cases).to_have_count(4)
        page.get_by_label("Show").select_option("Broke")
        expect(cases).to_have_text(["ccBrokeVersion 1 (current)PassyesVersion 2Failno"])
        cases.click()
        expect(page.get_by_role("heading", name="Version 2", exact=True)).to_be_visible()
        look(page, "beside")

        follow(page, "All versions")
        add_version(3, "a b c d")
        confirmed(version(page, 3), "Promote")
        expect(version(page, 3).get_by_text("Current", exact=True)).to_be_visible()
        assert served_by() == {3}

        add_version(4, "a b c d e")
        follow(page, "Traffic")
        page.get_by_label("Share of version 3").fill("70")
        expect(page.get_by_text("The shares add up to 70%")).to_be_visible()
        page.get_by_label("Share of version 4").fill("30")
        press(page, "Save split")
        expect(refusal.get_by_role("button")).to_have_text(["Evaluate version 4"])
        look(page, "canary-refused")
        press(refusal, "Evaluate version 4")
        expect(page.get_by_text("Beside version 3, which is current")).to_be_visible()
        press(page, "Back")
        press(dialog, "Keep editing")
        follow(page, "Traffic")
        press(page, "Save split")  # the shares have outlived the other tab
        expect(page.get_by_text("Version 4: 30%")).to_be_visible()
        assert served_by() == {3, 4}

        press(page, "Roll back")
        expect(dialog).to_contain_text("The split will end, and version 3 will get all the traffic")
        look(page, "rollback")
        press(dialog, "Roll back")
        expect(page.get_by_text("Version 3: 100%")).to_be_visible()
        assert served_by() == {3}
        follow(page, "History")
        for sentence in ("tried to promote", "promoted version 3", "made quiz the required gate"):
            expect(page.get_by_text(f"api {sentence}")).to_be_visible()
        look(page, "history")
        page.close()
