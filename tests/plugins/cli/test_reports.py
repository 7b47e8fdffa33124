import signal

import pytest

from support.reports import junit_tags, read_junit
from support.server import HANG, completion
from support.workspace import wait_until

BOTH = ("--junit", "out/junit.xml", "--markdown", "out/summary.md")


@pytest.fixture
def stale(shop):
    """The two files, as an earlier run that passed left them."""
    junit = shop.write("out/junit.xml", '<testsuites tests="0" failures="0" errors="0"/>')
    return junit, shop.write("out/summary.md", "## ✓ markscheme: passed")


def test_eval_and_report_write_the_same_files(shop, stale):
    junit, summary = stale
    shop.suite("s", "ok | a | A | Exact", "bad | b | no | Exact", "w | c | no | Exact | Warn")
    assert shop.cli("eval", *BOTH).returncode == 1
    tags = {"s/ok[assistant]": None, "s/bad[assistant]": "failure", "s/w[assistant]": "skipped"}
    assert junit_tags(junit) == tags
    assert summary.read_text().startswith("## ✗ markscheme: failed\n")
    done = shop.cli("report", "s@latest", "--junit", "again.xml", "--markdown", "/dev/stdout")
    assert (shop.path / "again.xml").read_text() == junit.read_text()
    assert done.stdout.endswith(summary.read_text())
    assert done.stdout.count("markscheme:") == 1


def test_a_suite_that_cannot_run_is_an_error_beside_those_that_ran(shop, stale):
    shop.suite("a", "x | a | A | Exactt")
    shop.suite("b", "x | a | A | Exact")
    assert shop.call("eval", *BOTH).returncode == 2
    assert junit_tags(stale[0]) == {"a/(run)": "error", "b/x[assistant]": None}
    assert "a.md:3" in read_junit(stale[0])["a", "(run)"].text


@pytest.mark.parametrize("command", ["eval", "report"])
def test_a_refused_command_leaves_its_reason_in_place_of_the_old_files(shop, stale, command):
    assert shop.call(command, "nope", *BOTH).returncode == 2
    assert junit_tags(stale[0]) == {"markscheme/(run)": "error"}
    assert all("'nope'" in path.read_text() for path in stale)


@pytest.mark.parametrize(
    ("number", "tags"),
    [
        (signal.SIGKILL, {"markscheme/(run)": "error"}),
        (signal.SIGINT, {"a/x[assistant]": None, "a/(run)": "error", "b/(run)": "error"}),
    ],
)
def test_an_interrupted_run_leaves_nothing_green(shop, server, stale, number, tags):
    shop.suite("a", "x | a | A | Exact", "y | b | B | Exact")
    shop.suite("b", "x | a | A | Exact")
    server.script(completion("A"), HANG)
    with shop.spawn("eval", "-j", 1, *BOTH) as process:
        wait_until(lambda: len(server.requests) == 2)
        process.send_signal(number)
        process.communicate(timeout=30)
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    assert junit_tags(stale[0]) == tags
    assert stale[1].read_text().startswith("## ✗")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--junit", "out"], "Can't write the report out: Is a directory."),
        (["--junit", "x", "--output", "./x"], "x is given twice"),
        (["--markdown", ".agents/evals/s.md"], "is among the suites and agents"),
    ],
)
def test_a_bad_path_is_refused_before_any_model_is_called(shop, server, stale, flags, message):
    suite = shop.suite("s", "x | a | A | Exact")
    before = suite.read_text()
    other = BOTH[2:] if "--junit" in flags else BOTH[:2]
    done = shop.call("eval", *flags, *other)
    assert (done.returncode, message in done.stderr, len(server.requests)) == (2, True, 0)
    assert suite.read_text() == before
    assert message in (shop.path / other[1]).read_text()


def test_a_file_that_cannot_be_written_in_the_end_is_never_exit_0(shop, server, stale):
    def answer(request):
        stale[0].unlink()
        stale[0].mkdir()
        return completion("A")

    shop.suite("s", "x | a | A | Exact")
    server.script(answer)
    done = shop.cli("eval", *BOTH)
    assert (done.returncode, "s: passed" in done.stdout) == (2, True)
    assert "Can't write the report out/junit.xml" in done.stderr


def test_a_report_never_replaces_the_log_that_it_is_made_from(shop):
    shop.suite("s", "x | a | A | Exact")
    log = shop.kernel().run("s").path
    before = log.read_bytes()
    assert shop.call("report", "s@latest", "--junit", log).returncode == 2
    assert log.read_bytes() == before


@pytest.mark.parametrize(("config", "flags"), [("concurency = 1", []), ("", ["--nope"])])
def test_a_command_that_cannot_start_leaves_no_earlier_report(shop, config, flags):
    suite = shop.suite("s", "x | a | A | Exact")
    assert shop.call("eval", *BOTH).returncode == 0
    shop.write("markscheme.toml", config)
    assert shop.call("eval", *flags, *BOTH, f"--markdown={suite}").returncode == 2
    assert (list((shop.path / "out").iterdir()), suite.exists()) == ([], True)
