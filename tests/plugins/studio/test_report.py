"""The HTML report, opened from a file. It has the same views of a run as Studio."""

import json
import re

import attrs
import pytest
from playwright.sync_api import expect

import markscheme as ms
from markscheme.messages import language
from markscheme_plugins.studio._catalogue import catalogue
from markscheme_plugins.studio.report import write_html
from support.browser import assert_accessible, screenshot
from support.net import case as command_case
from support.net import write_cases
from support.running import furnish, write_suite
from support.service import serve_thread

MARKUP = "</script><!--<script><img src=x onerror=\"document.title='owned'\"><h1>big</h1>"
ANSWERS = {
    "markup": MARKUP,
    "controls": "a\x1b[2Jb\x00c\u202egnp.exe\ud83d",
    "arabic": "يمكنك إرجاع المنتج خلال ٣٠ يومًا.",
    "long": "word" * 50_000 + "THE END",
    "empty": "",
    "hello": "hi",
    "work": ms.Answer(
        "Refunded.",
        tool_calls=[ms.ToolCall("find", {"order": 7, "limit": float("nan")}, result="shipped")],
        refusals=[ms.Refusal("write_file", "orders.csv", "It is read-only.")],
        sources=[ms.Source("policy.md", "Returns take 30 days.")],
        metadata={"diff": "--- a\n+++ b\n@@ -1 +1 @@\n-open\n+refunded\n"},
    ),
}


def support(prompt):
    if prompt.startswith("down"):
        raise ConnectionError("The shop is unreachable.")
    return ANSWERS.get(prompt, prompt)


def case(id, expected="30 days", **fields):
    return ms.Case(id, id, expected=expected, checks=[ms.Check("contains")], **fields)


def run_of(name, *cases, rule=None, **options):
    suite = ms.Suite(name, cases, **({"pass_rule": rule} if rule else {}))
    return ms.Kernel().run(suite, **{"agents": [support], **options})


def opened(studio, path, **options):
    page = studio.new_page(**options)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(path.as_uri())
    studio.callback(assert_offline, asked, path)
    return page


def assert_offline(asked, path):
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]


def open_row(page, id):
    row = page.get_by_role("listitem").filter(has=page.get_by_role("button", name=f" {id} "))
    row.get_by_role("button").first.click()
    expect(row).to_contain_text("Actual")
    return row


def test_any_answer_stays_tidy_text(studio, tmp_path):
    turns = [ms.Turn("hello"), ms.Turn("work", expected="Sorry", checks=[ms.Check("contains")])]
    odd = [case(id) for id in ("markup", "controls", "arabic", "long", "empty")]
    cases = [*odd, ms.Case("talk", "", turns=turns), case("down1"), case("down2")]
    cases += [case("style", scope="warn", tags=["tone"])]
    cases += [case(f"fine{n}", f"fine{n}", tags=["easy"]) for n in range(60)]
    write_html(path := tmp_path / "r.html", [run_of("returns", *cases)])
    page = opened(studio, path)
    expect(page.get_by_role("status")).to_have_text("Failed, with 67 of 69 scored")
    summary = page.locator(".run-summary")
    expect(summary).to_contain_text("88%60 of 68 cases · 95% interval 78% to 94%")
    expect(summary.get_by_text("The shop is unreachable.")).to_have_count(1)
    screenshot(page, "report")

    expect(open_row(page, "markup").get_by_text(MARKUP, exact=True).first).to_be_visible()
    expect(open_row(page, "controls")).to_contain_text(r"a\x1b[2Jb\x00c\u202egnp.exe")
    expect(open_row(page, "arabic")).to_contain_text(ANSWERS["arabic"])
    expect(open_row(page, "empty")).to_contain_text("(empty)")
    expect(open_row(page, "down1")).to_contain_text("The agent gave no answer.")
    talk = open_row(page, "talk")
    for said in ("2 turns · 1 tool call", '"order": 7', "shipped", "orders.csv", "+refunded"):
        expect(talk).to_contain_text(said)
    expect(talk).to_contain_text("policy.mdReturns take 30 days.")
    long = open_row(page, "long")
    expect(long).not_to_contain_text("THE END")
    assert (page.title(), page.locator("img").count()) == ("markscheme: failed", 0)
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for _step in range(2):
        long.get_by_role("button", name="Show more").first.click()
    expect(long).to_contain_text("THE END")
    long.get_by_role("button").first.click()

    page.get_by_role("button", name="Show more (19 left)").click()
    expect(page.get_by_role("button", name=" fine41 ")).to_be_focused()
    rows = page.locator(".result")
    expect(rows).to_have_count(69)
    page.get_by_label("Tag").select_option("tone")
    expect(rows).to_have_text([re.compile("style")])
    page.get_by_role("button", name="Error", exact=True).click()
    expect(page.get_by_text("No result matches these filters")).to_be_visible()
    page.get_by_label("Tag").select_option("")
    expect(rows).to_have_count(2)
    open_row(page, "down2")
    page.get_by_role("button", name="Fail 6").click()
    open_row(page, "talk")
    assert_accessible(page)


def test_each_suite_says_what_a_bare_status_would_hide(studio, tmp_path):
    good, bad = case("a", "a"), case("b")
    whole = run_of("whole", good, bad)
    stopped = ms.Run.unfinished(whole.start, whole.results[:1], live=False, duration=1)
    runs = [
        run_of("lenient", good, bad, rule=ms.PassRule(every_case=False, min_score=0.5)),
        run_of("toothless", case("a", scope="warn")),
        run_of("repeated", good, repeat=2),
        stopped,
        run_of("two", good, agents=[support, lambda prompt: "no"]),
    ]
    refused = [("broken", ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, f"No scorer {MARKUP}."))]
    write_html(path := tmp_path / "r.html", runs, refused, notes={runs[0].id: ["1 case broke"]})
    page = opened(studio, path, dark=True)
    expect(page.get_by_role("heading", level=1)).to_contain_text("failed (3 of 6 suites")
    expect(page.get_by_role("status")).to_have_text(
        [
            *("Stopped, with 1 of 2 scored", "Failed", "Passed, with 1 failing case"),
            *("Passed, but nothing in it could fail", "Passed"),
        ]
    )
    expect(page.locator(".run-summary").first).not_to_contain_text("Pass rate")
    for text in (f"No scorer {MARKUP}.", "1 case broke", "attempt 2", "1 case did not pass"):
        expect(page.get_by_text(text)).to_be_visible()
    assert_accessible(page)
    screenshot(page, "report-suites")

    plain = opened(studio, path, java_script_enabled=False)
    shown = plain.locator("body").inner_text()
    assert ("whole: stopped" in shown, MARKUP in shown, "cut short" in shown) == (True, True, False)


def test_a_report_that_was_cut_short_gives_no_verdict(studio, tmp_path):
    write_html(path := tmp_path / "r.html", [run_of("s", case("a", "a"))])
    path.write_text(path.read_text().partition("<noscript>")[0])
    page = opened(studio, path)
    expect(page.locator("body")).to_have_text(re.compile("^If nothing else"), use_inner_text=True)
    assert "passed" not in (page.title() + page.locator("body").inner_text()).lower()


def stored(path, kind):
    found = re.findall(f'data-kind="{kind}">(.*)</script>', path.read_text())
    return list(map(json.loads, found))


def test_it_is_in_the_current_language(tmp_path):
    with language("fr"):
        write_html(path := tmp_path / "r.html", [])
    assert stored(path, "about")[0]["catalogue"] == catalogue("fr")
    assert '<html lang="fr">' in path.read_text()


@pytest.mark.parametrize(
    "command", [["eval", "s"], ["report", "s@latest"], ["rescore", "s@latest"]]
)
def test_a_command_writes_it_and_leaves_no_stale_pass(workspace, command):
    write_suite(furnish(workspace), "s")
    workspace.kernel().run("s")
    path = workspace.path / "out/r.html"
    assert workspace.call(*command, "--html", path).returncode == 0
    assert stored(path, "about")[0]["title"] == "markscheme: passed"
    assert [result["answer"] for result in stored(path, "result")] == ["A", "B", "C"]
    assert workspace.call(command[0], "nope", "--html", path).returncode == 2
    assert (stored(path, "about")[0]["title"], stored(path, "run")) == (
        "markscheme: did not run",
        [],
    )
    assert workspace.call(*command, "--html", path, "--nope").returncode == 2
    assert not path.exists()


def test_net_and_a_remote_run_write_it_too(workspace, monkeypatch):
    write_suite(furnish(workspace), "s")
    write_cases(workspace, command_case("a", "true"), command_case("b", "false"))
    path = workspace.path / "r.html"
    assert workspace.call("net", "--html", path).returncode == 1
    assert [result["status"] for result in stored(path, "result")] == ["pass", "fail"]
    with serve_thread(workspace) as service:
        monkeypatch.setenv("MARKSCHEME_TOKEN", service.token)
        assert workspace.call("eval", "s", "--remote", service.url, "--html", path).returncode == 0
    assert [r["transcript"][0]["messages"][1]["text"] for r in stored(path, "result")] == [*"ABC"]


def test_a_result_says_which_machine_kept_its_answer(studio, tmp_path):
    run = run_of("kept", case("hello"))
    kept = [attrs.evolve(result, answers=(), held_by="lab-7") for result in run.results]
    write_html(path := tmp_path / "report.html", [attrs.evolve(run, results=kept)])
    expect(open_row(opened(studio, path), "hello")).to_contain_text("The answer is kept on lab-7.")
