"""`eval --workers`: a CPU-bound scorer on 2 workers against 1, and what a cluster adds."""

import json

from measure import MARKSCHEME, Ratio, ratios

PLUGIN = """\
import attrs

import markscheme as ms


@attrs.frozen
class Busy:
    steps: int

    def score(self, case, answer, context):
        return ms.Score(float(sum(n * n for n in range(self.steps)) >= 0))


@attrs.frozen
class Parrot:
    async def chat(self, request):
        return ms.ChatReply(request.messages[-1].text)


@ms.hookimpl
def markscheme_scorers():
    return {"busy": Busy}


@ms.hookimpl
def markscheme_backends():
    return {"parrot": Parrot}
"""
MOST_ROUNDS = 3  # each takes most of a minute


def suite(folder, name, cases, steps):
    rows = [{"id": f"c{n}", "input": "hi"} for n in range(cases)]
    text = json.dumps({"graders": [{"type": "busy", "steps": steps}], "cases": rows})
    (folder / f".agents/evals/{name}.json").write_text(text)
    return [MARKSCHEME, "-C", folder, "eval", name]


def run(folder, rounds):
    rounds = min(rounds, MOST_ROUNDS)
    (folder / ".agents/evals").mkdir(parents=True)
    (folder / "busy.py").write_text(PLUGIN)
    (folder / "markscheme.toml").write_text('plugins = ["busy.py"]\nmodels.default = "parrot/a"')
    busy = suite(folder, "busy", 200, 3_000_000)
    speed = ratios([*busy, "--workers", 1], [*busy, "--workers", 2], rounds)["wall"]
    yield Ratio("a CPU-bound scorer on 2 workers against 1, speed", speed, 1.6, more_is_better=True)
    idle = [*suite(folder, "idle", 1000, 1), "-j", 64]
    measured = ratios([*idle, "--workers", 2], idle, rounds)
    yield Ratio("1,000 instant cases on 2 workers against none, wall time", measured["wall"], None)
