"""Studio in a real Chromium. tests/plugins/studio/conftest.py offers the fixture `studio`.

    def test_list(studio, workspace):
        with serve_thread(workspace) as service:
            page = studio.open(service, "#/evals")
            expect(page.get_by_role("heading", name="Evals")).to_be_visible()
            assert_accessible(page)
            page.close()  # else a page that polls would log that its server has gone

Outside pytest, `with launch() as browser, Studio(browser) as studio:` does the same.
While a `Studio` is open, Playwright's event loop is this thread's, so `asyncio.run` needs another.
"""

import asyncio
import contextlib
import os
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 30_000
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`The policy ${event.violatedDirective} blocked ${event.blockedURI}`))"""
_SETTLE = """() => Promise.allSettled(document.getAnimations()
    .filter((one) => one.effect.getTiming().iterations !== Infinity).map((one) => one.finished))"""


class Browser:
    def __init__(self, chromium, loop):
        self.chromium, self._loop = chromium, loop

    @contextlib.contextmanager
    def in_use(self):
        """Playwright leaves its loop marked as running, which would break other tests' own."""
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)


@contextlib.contextmanager
def launch():
    """Start the Chromium that CHROMIUM names, or one on PATH. The headless shell needs less CPU."""
    on_path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    program = os.environ.get("CHROMIUM") or on_path
    assert program, "Put chromium on PATH or set CHROMIUM. ./nox installs it."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        loop = asyncio.get_running_loop()
        chromium = playwright.chromium.launch(executable_path=program)
        asyncio._set_running_loop(None)
        try:
            yield Browser(chromium, loop)
        finally:
            asyncio._set_running_loop(loop)
            chromium.close()


class Studio(contextlib.ExitStack):
    """Opens pages, and fails at its end if one logged an error or broke the security policy."""

    def __init__(self, browser):
        super().__init__()
        self._browser, self._allowed, self.errors = browser, [], []

    def __enter__(self):
        self.enter_context(self._browser.in_use())
        self.callback(self._assert_no_errors)
        return self

    def new_page(self, *, width=1280, height=800, dark=False, **options):
        """A blank page with cookies of its own. `options` are Playwright's, such as `locale`."""
        context = self._browser.chromium.new_context(
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            **{"locale": "en-US", "reduced_motion": "reduce", **options},
        )
        self.callback(context.close)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(_REPORT_VIOLATIONS)
        context.on("console", self._note)
        context.on("weberror", lambda thrown: self.errors.append(thrown.error.stack))
        return context.new_page()

    def open(self, service, address="", **options):
        """A page that is signed in to a `support.service.Service`, at an address like "#/evals"."""
        page = self.new_page(**options)
        reply = page.request.post(f"{service.url}/session", data={"token": service.token})
        page.context.add_init_script(
            f"if (location.origin === '{service.url}' && !localStorage.length)"
            f" localStorage['markscheme:/:proof'] = '{reply.json()['proof']}'"
        )
        page.goto(f"{service.url}/{address}")
        return page

    def allow(self, *expected):
        """Chromium logs every refused call. Name the statuses, or texts, that a test causes."""
        self._allowed += [f"status of {one}" if isinstance(one, int) else one for one in expected]

    def _note(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} ({message.location['url']})")

    def _assert_no_errors(self):
        errors = [text for text in self.errors if not any(one in text for one in self._allowed)]
        assert not errors, "The console shows:\n" + "\n".join(errors)


def assert_accessible(page):
    """Fail if axe-core finds a serious or critical violation in the page as it is now."""
    if not page.evaluate("'axe' in window"):
        assert "AXE_CORE" in os.environ, "Set AXE_CORE to the path of axe.min.js, as ./nox does."
        page.evaluate(Path(os.environ["AXE_CORE"]).read_text("utf-8"))
    page.evaluate(_SETTLE)
    violations = page.evaluate(
        "axe.run({ preload: false, resultTypes: ['violations'] }).then((all) => all.violations)"
    )
    serious = [
        f"{violation['id']}: {node['html']}\n{node['failureSummary']}"
        for violation in violations
        for node in violation["nodes"]
        if node["impact"] in ("serious", "critical")
    ]
    assert not serious, "\n".join(serious)


def screenshot(page, name):
    """Save NAME.png in the folder that SCREENSHOTS names, if it is set."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), animations="disabled")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()
