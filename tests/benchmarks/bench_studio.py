"""Studio in Chromium: a suite of 5,000 cases and its run open about as fast as those with 50."""

import statistics
import sys
import types

from bench_service import TOKEN, serving
from measure import HERE, MARKSCHEME, Ratio, once

sys.path.append(str(HERE.parent))

from support.browser import Studio, launch

SIZES, TARGET = (50, 5000), 3
AGENT = (
    'def answer(prompt):\n    return "Send it back within 30 days, and we will refund it. " * 4\n'
)
# Resolves, a frame after the first case's row is in the panel, to the time since the address was
# set: by this script, or else by loading the page.
UNTIL_SHOWN = """async (address) => {
    const began = address ? performance.now() : 0;
    if (address) location.hash = address;
    const shown = () => document.querySelector(".panel-body li")?.closest(".panel-body");
    while (!shown()?.textContent.includes("case-0")) {
        if (performance.now() - began > 60000) throw new Error("No case was shown.");
        await new Promise(requestAnimationFrame);
    }
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""
CASES, RUN = "#/evals/shop/cases", "#/evals/shop/runs/shop@latest"
SCREENS = {"a table suite": ("md", CASES), "a YAML suite": ("yaml", CASES), "a run": ("md", RUN)}
PROMPT = "How long do I have to return order {0}?"
# Each format's head, and its text for a case.
FORMATS = {
    "md": (
        "---\nagents: [bot]\n---\n| id | type | prompt | expected |\n|---|---|---|---|\n",
        "| case-{0} | contains | " + PROMPT + " | 30 days |\n",
    ),
    "yaml": (
        "agents: [bot]\ngraders: [{type: contains}]\ncases:\n",
        "  - id: case-{0}\n    prompt: " + PROMPT + "\n    expected: 30 days\n",
    ),
}


def furnish(folder, suffix, size):
    """A workspace for each size, since the list behind the panel reads every suite."""
    for kind in ("agents", "evals"):
        (folder / ".agents" / kind).mkdir(parents=True)
    (folder / "bot.py").write_text(AGENT)
    (folder / ".agents/agents/bot.md").write_text("---\nrunner: python\ntarget: bot:answer\n---\n")
    head, case = FORMATS[suffix]
    text = head + "".join(map(case.format, range(size)))
    (folder / f".agents/evals/shop.{suffix}").write_text(text)
    once([MARKSCHEME, "-C", folder, "eval", "shop"])
    return folder


def opening_times(browser, folder, address):
    """In milliseconds: by its address on a fresh server, then from the list in the loaded page."""
    with serving(folder) as url, Studio(browser) as studio:
        page = studio.open(types.SimpleNamespace(url=url, token=TOKEN), address)
        times = [page.evaluate(UNTIL_SHOWN)]
        for _later in range(3):
            page.evaluate("location.hash = '#/evals'")
            page.locator(".panel").wait_for(state="detached")
            page.wait_for_timeout(500)  # for the list to have refreshed itself
            times.append(page.evaluate(UNTIL_SHOWN, address))
    return {"first": times[0], "later": statistics.median(times[1:])}


def run(folder, rounds):
    workspaces = {
        suffix: [furnish(folder / f"{suffix}-{size}", suffix, size) for size in SIZES]
        for suffix in FORMATS
    }
    ratios = []
    with launch() as browser:
        opening_times(browser, workspaces["md"][0], CASES)  # to warm the browser up
        for name, (suffix, address) in SCREENS.items():
            pairs = [
                [opening_times(browser, workspace, address) for workspace in workspaces[suffix]]
                for _round in range(rounds)
            ]
            for when in ("first", "later"):
                ratio = statistics.median(many[when] / few[when] for few, many in pairs)
                ratios.append(Ratio(f"{name} of 5,000 cases, against 50: {when}", ratio, TARGET))
    return ratios
