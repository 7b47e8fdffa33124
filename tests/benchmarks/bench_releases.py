"""How evenly names are routed, `status` on many real runs, and what a call costs a host."""

import asyncio
import contextlib
import sqlite3
import statistics
import time
from collections import Counter

from measure import MARKSCHEME, Ratio, ratios

import markscheme as ms
from markscheme_plugins.releases import Releases

MANY, FEW, CALLS = 100_000, 100, 1000
SPLITS = [
    {1: 90, 2: 10},
    {1: 50, 2: 50},
    {1: 99, 10: 1},
    {1: 70, 2: 20, 3: 10},
    dict.fromkeys(range(1, 11), 10),
]
PROMPT, ANSWER = "Can I return a bike?", "You can return a bike within 30 days."


@contextlib.asynccontextmanager
async def released(folder):
    """A workspace whose agent has ten versions, two of them with traffic."""
    (agents := folder / ".agents/agents").mkdir(parents=True)
    (folder / "markscheme.toml").touch()
    async with Releases(ms.Kernel(folder)) as releases:
        for number in range(1, 11):
            (agents / "support.md").write_text(f"---\nmodel: openai/any\n---\nDraft {number}.\n")
            await releases.add_version("support")
        await releases.split("support", SPLITS[0])
        yield releases


async def route(releases, n):
    await releases.route("support", f"user-{n}")


async def report(releases, n):
    texts = {"name": f"user-{n}", "input": PROMPT, "answer": ANSWER}
    await releases.report("support", n % 2 + 1, succeeded=n % 10 > 0, cost=0.001, **texts)


async def worst_deviation(folder):
    names, points = [f"user-{n}" for n in range(MANY)], []
    async with released(folder) as releases:
        for split in SPLITS:
            await releases.split("support", split)
            routed = Counter(await releases.route("support", *names))
            points += [abs(100 * routed[number] / MANY - split[number]) for number in split]
    return max(points)


async def status_after(folder, real_runs):
    async with released(folder) as releases:
        for n in range(real_runs):
            await report(releases, n)
        assert sum(row.runs for row in (await releases.status("support")).versions) == real_runs
    return [MARKSCHEME, "-C", folder, "status", "support"]


async def against_an_insert(folder, call, rounds):
    """The bare insert commits the same texts with the same durability, on the calling thread."""

    async def insert(database, n):
        database.execute("INSERT INTO runs VALUES (?, ?, ?)", (f"user-{n}", PROMPT, ANSWER))

    async def seconds(work, on):
        began = time.perf_counter()
        for n in range(CALLS):
            await work(on, n)
        return time.perf_counter() - began

    async with released(folder) as releases:
        with contextlib.closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
            bare.execute("PRAGMA journal_mode = WAL")
            bare.execute("PRAGMA synchronous = NORMAL")
            bare.execute("CREATE TABLE runs (name, input, answer)")
            found = [
                await seconds(call, releases) / await seconds(insert, bare)
                for _ in range(rounds + 1)
            ]
    return statistics.median(found[1:])


def run(folder, rounds):
    worst = asyncio.run(worst_deviation(folder / "routes"))
    yield Ratio("route, 100,000 names, worst gap to a weight in five splits", worst, 1, " pt")
    many, few = (asyncio.run(status_after(folder / str(count), count)) for count in (MANY, FEW))
    measured = ratios(many, few, rounds)
    yield Ratio("status, 100,000 real runs against 100, wall time", measured["wall"], 2)
    for call in (route, report):
        cost = asyncio.run(against_an_insert(folder / call.__name__, call, rounds))
        yield Ratio(f"a host's {call.__name__} call against a bare sqlite3 insert", cost, None)
