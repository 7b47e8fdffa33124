import json
import os
import pty
import signal
import subprocess

import pytest

from support.refining import fill
from support.server import HANG
from support.workspace import COMMAND, wait_until


@pytest.mark.parametrize("command", ["draft", "refine"])
def test_a_terminal_sees_that_the_model_is_awaited(workspace, command):
    fill(workspace).kernel().run("shop")
    reader, terminal = pty.openpty()
    done = subprocess.run(
        [COMMAND, command, "support", "--json"],
        cwd=workspace.path,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
    )
    os.write(terminal, b".")  # so that reading can't block
    shown = os.read(reader, 65536)
    os.close(terminal)
    os.close(reader)
    assert b"Waiting for the model" in shown
    assert json.loads(done.stdout)["agent"] == "support"


def test_ctrl_c_cancels_the_call(shop, server):
    shop.write(".agents/agents/support.md", "Be kind.")
    server.script(HANG)
    with subprocess.Popen([COMMAND, "draft", "support", "--save"], cwd=shop.path) as process:
        wait_until(lambda: server.requests)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, shop.kernel().suite_names()) == (130, [])
