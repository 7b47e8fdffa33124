import json
import subprocess
import sys

import pytest

LAB = """
import asyncio
import json
from pathlib import Path
import attrs
import markscheme as ms

HERE = Path(__file__).parent
MEETING = asyncio.Barrier(2)

class Echo:
    async def chat(self, request):
        prompt = request.messages[-1].text
        with (HERE / "asked").open("a") as file:
            print(prompt, file=file)
        if prompt == "meet":
            await asyncio.wait_for(MEETING.wait(), 20)
        if prompt == "hang":
            await asyncio.sleep(600)
        if prompt in ("down", "fatal"):
            raise ms.AttemptError("connection", "nobody is listening", fatal=prompt == "fatal")
        return ms.ChatReply("1" if prompt == "meet" else prompt)

@attrs.frozen
class Said:
    times: float = 1

    async def score(self, case, answer, context):
        return ms.Score(float(answer.text) * self.times, f"it says {answer.text}")

class Lines:
    suffixes = [".cases"]

    def read(self, path):
        head, *rows = path.read_text().splitlines()
        checks = [ms.Check("said", threshold=0.5)]
        cases = [ms.Case(checks=checks, **json.loads(row)) for row in rows]
        fields = json.loads(head)
        rule = ms.PassRule(**fields.pop("rule", {}))
        return ms.Suite(path.stem, cases, pass_rule=rule, **fields)

@ms.hookimpl
def markscheme_backends():
    return {"echo": Echo}

@ms.hookimpl
def markscheme_scorers():
    return {"said": Said}

@ms.hookimpl
def markscheme_parsers():
    return {"lines": Lines()}
"""


@pytest.fixture
def project(workspace, monkeypatch):
    """A workspace whose model repeats the prompt, and whose cases score the number that is."""
    # These come with other tests' libraries, and take longer to load than pytest itself.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:schemathesis -p no:faker -p no:hypothesispytest")
    workspace.write("lab.py", LAB)
    workspace.write("markscheme.toml", 'plugins = ["lab.py"]\n[models]\ndefault = "echo/any"\n')
    workspace.write("pytest.ini", "[pytest]\nfilterwarnings = error\n")
    command = [sys.executable, "-m", "pytest", "--strict-markers", "-v"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}

    def suite(name, cases, **fields):
        rows = [{"id": k, **({"prompt": v} if isinstance(v, str) else v)} for k, v in cases.items()]
        workspace.write(f".agents/evals/{name}.cases", "\n".join(map(json.dumps, [fields, *rows])))

    def asked():
        """The prompts sent since this was last called."""
        path = workspace.path / "asked"
        prompts = sorted(path.read_text().split()) if path.exists() else []
        path.unlink(missing_ok=True)
        return prompts

    def start(*arguments):
        return subprocess.Popen([*command, *arguments], cwd=workspace.path, **pipes)

    def run(*arguments):
        return subprocess.run([*command, *arguments], cwd=workspace.path, timeout=120, **pipes)

    workspace.suite, workspace.asked = suite, asked
    workspace.start_pytest, workspace.pytest = start, run
    return workspace
