"""The manual's web application, on a real server."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx

import markscheme as ms
from support.workspace import ROOT

# Both workspaces have a module of this name, and each must get its own.
AGENT = """
import asyncio

async def answer(prompt):
    if prompt == "hang":
        await asyncio.Event().wait()
    return "{name}"
"""


def write_workspace(workspace, name):
    table = f"| ID | Prompt | Expected | Type |\n|-|-|-|-|\n| hi | hi | {name} | Exact |\n"
    for path, text in {
        "markscheme.toml": 'agent = "bot"',
        "bot.py": AGENT.format(name=name),
        ".agents/agents/bot.md": "---\nrunner: python\ntarget: bot:answer\n---\n",
        ".agents/evals/quick.md": table,
        ".agents/evals/slow.md": f"{table}| hang | hang | {name} | Exact |\n",
        ".agents/evals/broken.md": table.replace("Exact", "Exakt"),
    }.items():
        workspace.write(f"{name}/{path}", text)


def start(client, path):
    """Yields each event's name and data. Closing it hangs up."""
    with client.stream("POST", path) as response:
        lines = response.raise_for_status().iter_lines()
        for line in lines:
            if line.startswith("event: "):
                yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


def until_it_hangs(events):
    (first, started), (second, scored) = next(events), next(events)
    assert (first, second, scored["result"]["status"]) == ("RunStarted", "ResultScored", "pass")
    return started["run"]


def test_it_streams_cancels_and_shuts_down(workspace):
    for name in ("shop", "desk"):
        write_workspace(workspace, name)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [sys.executable, "-B", "-m", "uvicorn", "app:app", "--log-level=warning"]
        server = subprocess.Popen(
            [*command, f"--fd={listener.fileno()}", f"--app-dir={ROOT / 'docs/examples/web'}"],
            cwd=workspace.path,
            env={**os.environ, "WORKSPACES": "shop:desk"},
            pass_fds=[listener.fileno()],
            stderr=subprocess.PIPE,
            text=True,
        )
    try:
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            assert client.post("/shop/suites/other").status_code == 404
            refused = client.post("/shop/suites/broken")
            assert (refused.status_code, refused.json()["problems"][0]["value"]) == (422, "Exakt")

            shop, desk = start(client, "/shop/suites/slow"), start(client, "/desk/suites/slow")
            cancelled, interrupted = until_it_hangs(shop), until_it_hangs(desk)
            assert client.delete(f"/runs/{cancelled}").status_code == 202
            assert [(name, data["status"]) for name, data in shop] == [("RunFinished", "stopped")]
            assert list(start(client, "/desk/suites/quick"))[-1][1]["status"] == "passed"

            server.send_signal(signal.SIGTERM)
            assert "Traceback" not in server.communicate(timeout=60)[1]
            desk.close()
    finally:
        server.kill()
    # A killed run reads as stopped too, but has no last event.
    log = next(Path(os.environ["MARKSCHEME_HOME"]).rglob(f"{interrupted}.jsonl"))
    assert json.loads(log.read_text().splitlines()[-1])["event"] == "run_finished"
    run = ms.Kernel(workspace=workspace.path / "desk").find_run(interrupted)
    assert (run.status, len(run.results)) == ("stopped", 1)
