"""`markscheme eval` against the bare httpx script, at -j 64."""

import sys

from measure import HERE, MARKSCHEME, Ratio, mock_server, ratios

CONFIG = """
[models]
default = "lab/mock"
[backends.lab]
kind = "openai"
base_url = "{url}"
"""


def against_floor(folder, cases, latency, rounds):
    rows = "".join(f"| c{n} | case number {n} | CASE NUMBER {n} | Exact |\n" for n in range(cases))
    suite = folder / "speed.md"
    table = "| ID | Prompt | Expected | Type |\n|---|---|---|---|\n" + rows
    suite.write_text("---\ndescription: Speed\n---\n" + table)
    with mock_server(latency) as url:
        (folder / "markscheme.toml").write_text(CONFIG.format(url=url))
        ours = [MARKSCHEME, "-C", folder, "eval", suite, "-j", 64]
        floor = [sys.executable, HERE / "floor.py", url, cases, 64, folder / "floor.jsonl"]
        return ratios(ours, floor, rounds)


def run(folder, rounds):
    yield Ratio("one case, wall time", against_floor(folder, 1, 0, rounds)["wall"], 2.5)
    many = against_floor(folder, 1000, 0, rounds)
    yield Ratio("1,000 cases, CPU", many["cpu"], 1.6)
    yield Ratio("1,000 cases, peak memory", many["memory"], 2)
    slow = against_floor(folder, 1000, 0.2, rounds)
    yield Ratio("1,000 cases at 200 ms latency, wall time", slow["wall"], 1.15)
