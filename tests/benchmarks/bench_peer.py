"""`markscheme eval` against pydantic-evals, each installed alone. `./nox -s peer` runs it."""

import json
import os
from pathlib import Path
from statistics import median

from bench_eval import CONCURRENCY, serving
from measure import HERE, Ratio, in_turns, median_ratio

MOST_ROUNDS = 5
UNITS = {"wall": (1, " s"), "cpu": (1, " s"), "memory": (1e6, " MB")}


def side_by_side(folder, ours, theirs, cases, rounds):
    rows = [
        {"name": f"c{n}", "inputs": f"case number {n}", "expected_output": f"CASE NUMBER {n}"}
        for n in range(cases)
    ]
    dataset = folder / "speed.json"  # which it reads faster than YAML
    dataset.write_text(json.dumps({"cases": rows, "evaluators": ["EqualsExpected"]}))
    with serving(folder, cases, 0) as (url, arguments):
        script = [HERE / "peer_eval.py", url, dataset, CONCURRENCY, folder / "report.json"]
        commands = [ours / "bin/markscheme", *arguments], [theirs / "bin/python", *script]
        return in_turns(*commands, min(rounds, MOST_ROUNDS))


def rows(work, pairs, key):
    scale, unit = UNITS[key]
    for name, runs in zip(("markscheme", "pydantic-evals"), zip(*pairs, strict=True), strict=True):
        yield Ratio(f"{work}: {name}", median(run[key] for run in runs) / scale, None, unit)
    yield Ratio(f"{work}: the ratio", median_ratio(pairs, key), None)


def installed(environment):
    files = (path for path in environment.glob("lib/*/site-packages/**/*") if path.is_file())
    return {"memory": sum(path.stat().st_size for path in files)}


def run(folder, rounds):
    ours, theirs = (Path(os.environ[name]) for name in ("MARKSCHEME_VENV", "PEER_VENV"))
    yield from rows("one case, wall time", side_by_side(folder, ours, theirs, 1, rounds), "wall")
    many = side_by_side(folder, ours, theirs, 1000, rounds)
    yield from rows("1,000 cases, CPU", many, "cpu")
    yield from rows("1,000 cases, peak memory", many, "memory")
    yield from rows("install size", [(installed(ours), installed(theirs))], "memory")
