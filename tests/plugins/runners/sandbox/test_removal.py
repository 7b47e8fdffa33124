import secrets
import signal
import subprocess
import sys
import threading

import pytest

import markscheme as ms
from support.scratch import (
    Coder,
    needs_bubblewrap,
    processes_naming,
    scratch_suite,
    shell,
)
from support.workspace import ROOT, wait_until

pytestmark = needs_bubblewrap

LOCKED = "mkdir -p a/b; touch a/b/c; chmod 000 a/b a"


def lingering():
    """A command whose children ignore signals and leave its session, and a mark that they bear."""
    mark = f"600.{secrets.randbelow(10**9)}"
    children = f"trap '' TERM INT HUP; setsid sleep {mark} & (sleep {mark} &)"
    return f"{LOCKED}; {children}; touch ready; sleep {mark}", mark


@pytest.mark.parametrize("setup", [LOCKED, f"{LOCKED}; false"])
def test_the_copy_is_gone_after_a_result(workspace, copies, setup):
    Coder().attempt(workspace, scratch_suite(setup=setup))
    assert list(copies.iterdir()) == []


def test_no_child_and_no_copy_outlives_a_cancelled_run(workspace, copies):
    command, mark = lingering()
    stop, seen = threading.Event(), []

    def stop_when_ready():
        wait_until(lambda: list(copies.glob("*/ready")))
        seen.extend(processes_naming(mark))
        stop.set()

    threading.Thread(target=stop_when_ready, daemon=True).start()
    run = Coder(shell(command)).kernel(workspace).run(scratch_suite(), stop=stop)
    assert run.status == "stopped" and len(seen) >= 3
    wait_until(lambda: not processes_naming(mark) and not processes_naming(str(copies)), 5)
    assert list(copies.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nor_a_process_that_ends_at_once(workspace, copies, number):
    command, mark = lingering()
    script = f"""if True:
        from support.scratch import *
        from support.workspace import Workspace
        Coder(shell({command!r})).attempt(Workspace(Path({str(workspace.path)!r})))
    """
    arguments = [sys.executable, "-c", script]
    with subprocess.Popen(arguments, cwd=ROOT / "tests", stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: list(copies.glob("*/ready")))
        finally:
            process.send_signal(number)
    wait_until(lambda: not processes_naming(mark) and not list(copies.iterdir()), 5)


def test_keep_scratch_keeps_the_copies_of_misses_and_errors_and_says_where(workspace, copies):
    def case(name, expected="done", setup="true"):
        metadata = {"files": {"name": name}, "setup": setup}
        return ms.Case(name, "go", expected=expected, checks=[ms.Check("exact")], metadata=metadata)

    cases = [case("pass"), case("miss", expected="other"), case("error", setup="false")]
    coder, suite = Coder(), ms.Suite("s", cases, settings={"scratch": True})
    run = coder.kernel(workspace).run(suite, overrides={"keep_scratch": True})
    kept = {(copy / "name").read_text(): copy for copy in copies.iterdir()}
    assert sorted(coder.notices) == [
        f"The copy for '{name}' on 'assistant' is kept at {kept.pop(name)}"
        for name in ("error", "miss")
    ]
    assert kept == {}
    assert run.results[1].answers[-1].metadata["scratch"] in " ".join(coder.notices)
