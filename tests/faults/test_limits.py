"""Input just past each stated limit and far past it, in a process with little memory and CPU time.

A product that read, built or expanded it all before refusing would be killed by the caps.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import sys

import attrs
import pytest

import markscheme as ms
from support.workspace import ROOT, Workspace

MOST_BYTES, MOST_SECONDS = 1_200_000_000, 60
LIMITS = ms.Limits()
HEAD = "| ID | Prompt | Expected | Type |\n|---|---|---|---|\n"
ROW = "| a | p | e | exact |\n"
# Runs each folder's command, and keeps what it said beside it.
PROGRAM = """
import json, pathlib, sys
from support.workspace import Workspace
for folder in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    print(folder.name, flush=True)
    done = Workspace(folder).call(*json.loads((folder / "command").read_text()), may_crash=True)
    (folder / "said").write_text(json.dumps([done.returncode, done.stdout + done.stderr]))
"""


def suite(suffix, text):
    return {f".agents/evals/s.{suffix}": text}


def graded(*graders, **case):
    case = {"input": "p", "expected": "e", **case}
    return suite("json", json.dumps({"graders": graders, "cases": [case]}))


def nested(depth):
    return "[" * depth + "]" * depth


def doubling(levels):
    lines = [f"l{n}: &l{n} [*l{n - 1}, *l{n - 1}]" for n in range(1, levels)]
    return "\n".join(["l0: &l0 [x]", *lines, ""])


def agent(front, config=""):
    return suite("md", HEAD + ROW) | {
        ".agents/agents/assistant.md": f"---\n{front}\n---\n",
        "markscheme.toml": config,
    }


def program(line, config=""):
    return agent(f"runner: command\ncommand: {json.dumps(['sh', '-c', line])}", config)


def model(reply, config=""):
    return agent("model: mine/m", f'plugins = ["mine.py"]\n{config}') | {
        "mine.py": "import markscheme as ms\nclass Mine:\n    async def chat(self, request):\n"
        f"        {reply}\n@ms.hookimpl\ndef markscheme_backends():\n    return {{'mine': Mine}}\n"
    }


def guardrail(name="g", pattern="x"):
    keys = f'name = "{name}"\npattern = "{pattern}"\naction = "block"'
    return program("echo e", f"[[guardrails]]\n{keys}")


@attrs.frozen
class Limit:
    """`files` takes a size. In what it returns, a number stands for an empty file that long."""

    words: str
    sizes: tuple
    files: object
    code: int = 2
    command: object = lambda size: ["eval", "s"]


def past(limit, far):
    return limit + 1, far


SPINS = "return ms.ChatReply(tool_calls=[ms.ToolCall('list_files', {}, id='1')])"
FAILS = "raise ms.AttemptError('server', 'Down.', retry=True, retry_after=0)"
FILE, DEPTH = past(LIMITS.file_bytes, 10**11), past(LIMITS.nesting, 10**6)
# The default would take seconds to reach in each format.
CASES, FEW = past(1000, 2 * 10**6), {"markscheme.toml": "limits.cases = 1000"}
TRIED = {
    **{
        f"file_bytes {kind}": Limit("limits.file_bytes", FILE, lambda n, kind=kind: suite(kind, n))
        for kind in ("md", "yaml", "json", "csv", "jsonl")
    },
    "file_bytes agent": Limit(
        "limits.file_bytes", FILE, lambda n: agent("") | {".agents/agents/assistant.md": n}
    ),
    "file_bytes linked": Limit(
        "limits.file_bytes",
        FILE,
        lambda n: suite("yaml", "cases: d.csv") | {".agents/evals/d.csv": n},
    ),
    "file_bytes net": Limit(
        "limits.file_bytes", FILE, lambda n: {"docs/evals/e.md": n}, 2, lambda n: ["net"]
    ),
    "file_bytes story": Limit(
        "limits.file_bytes", FILE, lambda n: {"s.md": n}, 2, lambda n: ["derive", "s.md"]
    ),
    "file_bytes labels": Limit(
        "limits.file_bytes",
        FILE,
        lambda n: {"l.csv": n},
        2,
        lambda n: ["calibrate", "l.csv", "--scorer", "exact"],
    ),
    "cases default": Limit(
        "limits.cases", (LIMITS.cases + 1,), lambda n: suite("csv", "prompt\n" + "p\n" * n)
    ),
    "cases md": Limit("limits.cases", CASES, lambda n: suite("md", HEAD + ROW * n) | FEW),
    "cases csv": Limit("limits.cases", CASES, lambda n: suite("csv", "prompt\n" + "p\n" * n) | FEW),
    "cases jsonl": Limit(
        "limits.cases", CASES, lambda n: suite("jsonl", '{"input":"p"}\n' * n) | FEW
    ),
    "cases yaml": Limit(
        "limits.cases", CASES, lambda n: suite("yaml", "cases:\n" + "- input: p\n" * n) | FEW
    ),
    "cases json": Limit(
        "limits.cases",
        CASES,
        lambda n: suite("json", '{"cases":[' + '{"input":"p"},' * (n - 1) + "{}]}") | FEW,
    ),
    "checks": Limit("limits.checks", past(LIMITS.checks, 20_000), lambda n: graded(*["exact"] * n)),
    "nesting yaml": Limit(
        "limits.nesting", DEPTH, lambda n: suite("yaml", f"cases: {nested(n - 1)}")
    ),
    "nesting json": Limit(
        "limits.nesting", DEPTH, lambda n: suite("json", f'{{"cases": {nested(n - 1)}}}')
    ),
    "nesting jsonl": Limit(
        "limits.nesting", DEPTH, lambda n: suite("jsonl", f'{{"input": "p", "v": {nested(n - 1)}}}')
    ),
    "nesting front matter": Limit(
        "limits.nesting", DEPTH, lambda n: agent(f"tools: {nested(n - 1)}")
    ),
    "alias_values": Limit("limits.alias_values", (20, 45), lambda n: suite("yaml", doubling(n))),
    "answer_bytes": Limit(
        "limits.answer_bytes",
        past(LIMITS.answer_bytes, 10**12),
        lambda n: program(f"yes x | tr -d '\\n' | head -c {n}"),
        1,
    ),
    "attempt_seconds": Limit(
        "limits.attempt_seconds",
        (0.3, 10**6),
        lambda n: program(f"sleep {n}", "limits.attempt_seconds = 0.2"),
        1,
    ),
    "model_calls": Limit("model_calls", ("endless",), lambda n: model(SPINS), 1),
    "retries": Limit("Down.", ("endless",), lambda n: model(FAILS), 1),
    "timeout_seconds": Limit(
        "86",
        past(86400, 10**400),
        lambda n: suite("md", f"---\ntimeout_seconds: {n}\n---\n{HEAD}{ROW}"),
    ),
    "suite name": Limit(
        "100",
        past(100, 250),
        lambda n: {f".agents/evals/{'s' * n}.md": HEAD + ROW},
        2,
        lambda n: ["eval"],
    ),
    "pattern size": Limit(
        "pattern", past(1024, 10**7), lambda n: graded({"type": "regex", "pattern": "a" * n})
    ),
    "pattern repeats": Limit(
        "pattern",
        (3, 100),
        lambda n: graded({"type": "regex", "pattern": "(" * n + "a" + "){1000}" * n}),
    ),
    "guardrail name": Limit("64", past(64, 10**6), lambda n: guardrail(name="g" * n)),
    "guardrail pattern": Limit("pattern", past(1024, 10**6), lambda n: guardrail(pattern="a" * n)),
    "draft --ask": Limit(
        "10,000",
        past(10_000, 10**7),
        lambda n: model(FAILS),
        2,
        lambda n: ["draft", "assistant", "--ask", "a" * n],
    ),
    "versions in a split": Limit(
        "at most 10",
        (11, 100),
        lambda n: agent(""),
        2,
        lambda n: ["traffic", "assistant", f"{n}={101 - n}", *(f"{v}=1" for v in range(1, n))],
    ),
    "scratch.max_bytes": Limit(
        "max_bytes",
        past(10**6, 10**11),
        lambda n: (
            program("echo e", 'sandbox = "none"\nscratch.max_bytes = 1000000')
            | suite("md", f"---\nscratch: true\n---\n{HEAD}{ROW}")
            | {"large": n}
        ),
    ),
}
EACH = [(name, index) for name, limit in TRIED.items() for index in range(len(limit.sizes))]


def run_capped(*arguments, home):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))

    # Threads' arenas count toward the address space, though they hold next to nothing.
    lean = {"MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}
    variables = {**os.environ, **lean, "PYTHONPATH": str(ROOT / "tests"), "MARKSCHEME_HOME": home}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=variables, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout.splitlines()[-1:], done.stderr)
    return done


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    for name, index in EACH:
        limit, workspace = TRIED[name], Workspace(root / f"{name} {index}")
        files = {"markscheme.toml": "", **limit.files(size := limit.sizes[index])}
        for file, content in {**files, "command": json.dumps(limit.command(size))}.items():
            if isinstance(content, int):
                os.truncate(workspace.write(file, b""), content)
            else:
                workspace.write(file, content.encode())
    run_capped("-c", PROGRAM, root, home=tmp_path_factory.mktemp("home"))
    found = {path.parent.name: json.loads(path.read_text()) for path in root.glob("*/said")}
    shutil.rmtree(root)
    return found


@pytest.mark.xdist_group("limits")
@pytest.mark.parametrize(("name", "index"), EACH)
def test_input_past_a_limit_is_refused_in_a_few_clear_words(outcomes, name, index):
    code, said = outcomes[f"{name} {index}"]
    assert len(said) < 2000
    assert (code, TRIED[name].words in said) == (TRIED[name].code, True), said
    assert not re.search("INTERNAL|MemoryError|RecursionError|OverflowError", said)


def test_no_key_of_limits_is_left_out():
    assert set(attrs.fields_dict(ms.Limits)) <= {name.split()[0] for name in TRIED}


def test_no_parser_crashes_or_hangs_on_long_runs_of_its_own_syntax(tmp_path, home):
    done = run_capped("-m", "support.parsers", tmp_path, 20_000, 3, home=home)
    assert done.stdout.count("\n") > 90
