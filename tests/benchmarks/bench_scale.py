"""A long table against a short one, and many stored runs against a few."""

import statistics

from measure import MARKSCHEME, Ratio, once, ratios, table_suite

import markscheme as ms

# In the process, so that the cost of HTTP hides nothing that grows faster than the suite.
PLUGIN = """\
import attrs

import markscheme as ms


@attrs.frozen
class Shout:
    async def chat(self, request):
        return ms.ChatReply(request.messages[-1].text.upper())


@ms.hookimpl
def markscheme_backends():
    return {"shout": Shout}
"""


def workspace(folder, cases):
    (folder / ".agents/evals").mkdir(parents=True)
    (folder / ".agents/evals/speed.md").write_text(table_suite(cases))
    (folder / "shout.py").write_text(PLUGIN)
    (folder / "markscheme.toml").write_text('plugins = ["shout.py"]\nmodels.default = "shout/a"')
    return [MARKSCHEME, "-C", folder]


def long_table(folder):
    """The long one runs once, amid ten of the short one, as a machine's speed drifts meanwhile."""
    short, long = (
        [*workspace(folder / f"{cases}-cases", cases), "eval", "--json", "-j", 64]
        for cases in (10_000, 100_000)
    )
    runs = [once(command) for command in (*[short] * 5, long, *[short] * 5)]
    measured = runs.pop(5)
    cpu = measured["cpu"] / statistics.median(run["cpu"] for run in runs)
    yield Ratio("100,000 cases against 10,000, with --json: CPU", cpu, 12)
    yield Ratio("100,000 cases, with --json: peak memory", measured["memory"] / 1e6, 400, " MB")


def with_runs(folder, runs):
    command, kernel = workspace(folder, 5), ms.Kernel(folder)
    for _run in range(runs):
        assert kernel.run("speed").status == "passed"
    return command


def run(folder, rounds):
    many, few = with_runs(folder / "many", 1000), with_runs(folder / "few", 10)
    for words in ("list", "runs", "runs --json"):
        measured = ratios([*many, *words.split()], [*few, *words.split()], rounds)
        yield Ratio(f"{words}, 1,000 stored runs against 10: wall time", measured["wall"], 2)
    yield from long_table(folder)
