"""Signing in, the switches, and skills, in a browser."""

import contextlib
import http.server
import threading

import httpx
import pytest
from playwright.sync_api import Error, expect

from support.browser import assert_accessible, screenshot
from support.service import TOKEN, serve_thread

SKILL = ".agents/skills/tone/SKILL.md"


@pytest.fixture
def service(workspace):
    workspace.write(SKILL, "---\ndescription: How to <b>sound</b>\n---\nBe brief.\n")
    workspace.write(".agents/agents/clerk.md", "---\nskills: [tone]\n---\nYou run a shop.\n")
    workspace.write(
        ".agents/evals/shop.yaml",
        "agents: [clerk]\ngraders: [contains]\ncases: [{id: hi, input: hi, expected: hi}]",
    )
    linked = workspace.path / ".agents/skills/shared/SKILL.md"
    linked.parent.mkdir()
    linked.symlink_to(workspace.write("elsewhere.md", "Kept elsewhere."))
    links = []
    with serve_thread(workspace, invite=[links.append]) as running:
        running.client.get("/scorers")  # the links are made before anything is answered
        yield running, links[0]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter_token(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


@contextlib.contextmanager
def proxy(url, prefix):
    """Serves `url` under a path, which it takes off and tells nobody of."""

    class Forward(http.server.BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path, headers = self.path.removeprefix(prefix), self.headers.items()
            reply = transport.handle_request(
                httpx.Request(self.command, url + path, headers=headers, content=body)
            )
            self.send_response_only(reply.status_code)
            for header in reply.headers.multi_items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply.read())

        do_GET = do_POST = do_DELETE = forward

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with (
        httpx.HTTPTransport() as transport,
        Server(("127.0.0.1", 0), Forward) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        finally:
            server.shutdown()


def test_a_link_signs_in_once_and_the_switches_are_remembered(studio, service):
    _running, link = service
    page = studio.new_page()
    page.goto(link)
    expect(page.get_by_role("banner")).to_contain_text("tester")
    assert "code" not in page.url and page.evaluate("document.cookie") == ""

    page.get_by_role("link", name="Skills").click()
    page.get_by_label("Theme").select_option("dark")
    page.get_by_role("link", name="tone").click()
    page.get_by_label("Description").fill("Unsaved")
    page.get_by_label("Language").select_option("ja")
    press(page, "Keep editing")
    expect(page.get_by_label("Language")).to_have_value("en")
    page.get_by_label("Language").select_option("ja")
    press(page, "Discard")
    expect(page.locator("html")).to_have_attribute("lang", "ja")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.get_by_role("combobox").first).to_be_focused()
    expect(page.get_by_role("textbox").first).to_have_value("How to <b>sound</b>")
    screenshot(page, "skill-dark-japanese")
    assert_accessible(page)

    other = studio.new_page(width=360)
    other.goto(link)
    expect(other.get_by_text("That link has expired")).to_be_visible()
    enter_token(other, "wrong")
    expect(other.get_by_role("alert")).to_contain_text("doesn't know this token")
    screenshot(other, "sign-in-narrow")
    assert_accessible(other)

    # The policy and these checks can fail.
    assert studio.errors == []
    studio.allow("Trusted", "require-trusted-types-for")
    with pytest.raises(Error, match="TrustedHTML"):
        other.evaluate("document.body.innerHTML = '<b>markup</b>'")
    other.evaluate("document.querySelector('label').remove()")
    with pytest.raises(AssertionError, match="label"):
        assert_accessible(other)
    assert studio.errors


def test_signing_in_and_out_behind_a_proxys_prefix(studio, service):
    with proxy(service[0].url, "/team") as url:
        page = studio.new_page(width=360)
        page.goto(f"{url}#/skills")
        enter_token(page)
        expect(page.get_by_role("link", name="tone")).to_be_visible()
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/team"]
        page.get_by_role("button", name="Skip to the content").press("Enter")
        expect(page.get_by_role("heading", name="Skills")).to_be_focused()
        page.get_by_label("Language").select_option("fr")  # its words are the longest
        expect(page.get_by_role("heading", name="Compétences")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        screenshot(page, "skills-narrow")
        page.locator(".account").get_by_role("button").click()
        expect(page.locator(".sign-in")).to_be_visible()
        assert page.context.cookies() == []
        page.close()


def test_editing_skills_loses_nothing(studio, service, workspace):
    running, link = service
    studio.allow(401, 412, 422)
    page, file = studio.open(running, "#/skills"), workspace.path / SKILL
    expect(page.get_by_role("listitem").filter(has_text="<b>sound</b>")).to_contain_text("shop")
    screenshot(page, "skills")
    assert_accessible(page)

    page.get_by_role("link", name="tone").click()
    instructions = page.get_by_label("Instructions")
    instructions.fill("Dropped.")
    press(page, "Cancel")
    expect(instructions).to_have_value("Be brief.")

    instructions.fill("Be kind.")
    page.context.clear_cookies()
    press(page, "Save")
    press(page, "Not now")
    expect(page.get_by_role("alert")).to_have_text("You are signed out.")
    press(page, "Save")
    expect(page.get_by_role("dialog", name="Sign in again")).to_be_visible()
    screenshot(page, "sign-in-again")
    enter_token(page)
    expect(page.get_by_role("button", name="Run 1 suite")).to_be_visible()
    screenshot(page, "skill-saved")
    assert "Be kind." in file.read_text() and running.client.get("/runs").json() == []

    file.write_text("Written meanwhile.")
    instructions.fill("Mine.")
    page.context.clear_cookies()
    press(page, "Save")
    expect(page.get_by_role("dialog", name="Sign in again")).to_be_visible()
    with page.context.new_page() as other_tab:
        other_tab.goto(link)
        expect(other_tab.get_by_role("banner")).to_contain_text("tester")
    press(page, "Reload")
    expect(instructions).to_have_value("Written meanwhile.")

    press(page, "Back")
    page.get_by_role("link", name="shared").click()
    expect(page.get_by_text("This skill can't be edited here.")).to_be_visible()
    expect(instructions).not_to_be_editable()
    screenshot(page, "skill-read-only")

    press(page, "Back")
    page.get_by_role("link", name="New skill").click()
    instructions.fill("Count twice.")
    for name, problem in {"": "Give the", "a b": "can't be a name", "tone": "exists"}.items():
        page.get_by_label("Name").fill(name)
        press(page, "Save")
        expect(page.locator(".problem").first).to_contain_text(problem)
    screenshot(page, "skill-new")
    page.get_by_label("Name").fill("sums")
    press(page, "Save")
    expect(page.get_by_role("heading", name="sums")).to_be_visible()
    assert running.client.get("/skills/sums").json()["instructions"] == "Count twice."
    assert file.read_text() == "Written meanwhile."
