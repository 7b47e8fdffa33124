"""A real server: many listeners lose no event, and one that reads nothing holds up no run."""

import asyncio
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter

import httpx
from measure import MARKSCHEME, Ratio

RUNS, LISTENERS, CASES, LONG_CASES = 20, 50, 200, 400
TOKEN = "the-benchmarks-own-token"
AGENT = """
import asyncio
import pathlib

HOLD = pathlib.Path(__file__).with_name("hold")


async def answer(prompt):
    while HOLD.exists():
        await asyncio.sleep(0.05)
    await asyncio.sleep(0.005)
    return "yes " * int(prompt.split()[0])
"""


def furnish(folder):
    (folder / "bot.py").write_text(AGENT)
    for kind in ("agents", "evals"):
        (folder / ".agents" / kind).mkdir(parents=True)
    (folder / ".agents/agents/bot.md").write_text("---\nrunner: python\ntarget: bot:answer\n---\n")
    # The long answers come to 16 MB, far more than a connection's buffers take.
    sizes = {"short": (CASES, 1), "long": (LONG_CASES, 10_000), "few": (50, 1), "many": (5000, 1)}
    for name, (count, words) in sizes.items():
        cases = [{"id": f"c{n}", "prompt": f"{words} {n}", "expected": "yes"} for n in range(count)]
        suite = {"agents": ["bot"], "graders": [{"type": "contains"}], "cases": cases}
        (folder / f".agents/evals/{name}.json").write_text(json.dumps(suite))


@contextlib.contextmanager
def serving(folder):
    command = [MARKSCHEME, "-C", folder, "serve", "--port", "0"]
    env = {**os.environ, "MARKSCHEME_TOKEN": TOKEN}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def connect(url, **transport):
    return httpx.AsyncClient(
        base_url=f"{url}/api/v1",
        headers={"Authorization": f"Bearer {TOKEN}"},
        transport=httpx.AsyncHTTPTransport(**transport),
        timeout=300,
    )


async def start(client, suite, **body):
    return (await client.post(f"/evals/{suite}/runs", json=body)).raise_for_status().json()["id"]


async def events(client, run, last=0):
    headers = {"Last-Event-ID": str(last)}
    async with client.stream("GET", f"/runs/{run}/events", headers=headers) as reply:
        async for line in reply.raise_for_status().aiter_lines():
            if line.startswith("id: "):
                number = int(line[4:])
            elif line.startswith("data: "):
                yield number, json.loads(line[6:])


async def passed(client, run):
    [(_number, end)] = [event async for event in events(client, run, last=10**9)]
    if end["status"] != "passed":
        sys.exit(f"The run {run} ended as {end['status']}.")
    return end


def faults(heard, cases):
    """How many events were lost or doubled, going by their numbers and by what they held."""
    numbers = Counter(number for number, _data in heard)
    numbers.subtract(range(1, cases + 3))
    contents = Counter(data.get("case") or data["status"] for _number, data in heard)
    contents.subtract(["running", *(f"c{n}" for n in range(cases)), "passed"])
    return max(sum(map(abs, counts.values())) for counts in (numbers, contents))


async def crowd(client, hold):
    async def listen(run, listening, drops):
        heard = []
        for _connection in range(CASES):
            async with contextlib.aclosing(events(client, run, heard[-1][0] if heard else 0)) as it:
                async for event in it:
                    heard.append(event)
                    listening.set()
                    if drops and len(heard) % 37 == 0:
                        break
                else:
                    break
        return faults(heard, CASES)

    hold.touch()  # so that all the runs and listeners are there at once
    runs = await asyncio.gather(*(start(client, "short") for _ in range(RUNS)))
    ready = [asyncio.Event() for _ in range(LISTENERS)]
    counts = asyncio.gather(*(listen(runs[n % RUNS], e, n % 3 == 0) for n, e in enumerate(ready)))
    await asyncio.wait_for(asyncio.gather(*(event.wait() for event in ready)), 120)
    hold.unlink()
    return sum(await counts)


async def long_run(client, slow_client, stalled):
    """Return the run's time, and the faults in what the listeners read once it was over."""
    run = await start(client, "long")
    streams = [events(slow_client, run) for _ in range(stalled)]
    firsts = [await anext(stream) for stream in streams]
    duration, missed = (await passed(client, run))["duration"], 0
    for first, stream in zip(firsts, streams, strict=True):
        missed += faults([first, *[event async for event in stream]], LONG_CASES)
    return duration, missed


async def page_times(client, suite, rounds):
    """The time of the first page of results: at first, and after that."""
    url, times = (
        f"/runs/{(await passed(client, await start(client, suite, concurrency=64)))['id']}",
        [],
    )
    for _round in range(rounds + 1):
        began = time.perf_counter()
        (await client.get(f"{url}/results?limit=50")).raise_for_status()
        times.append(time.perf_counter() - began)
    return times[0], statistics.median(times[1:])


async def measure(url, folder, rounds):
    small_buffer = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)]
    async with connect(url) as client, connect(url, socket_options=small_buffer) as slow_client:
        missed, slowdowns = await crowd(client, folder / "hold"), []
        for _round in range(rounds):
            alone, _none = await long_run(client, slow_client, 0)
            watched, late = await long_run(client, slow_client, 1)
            slowdowns.append(watched / alone)
            missed += late
        few, many = [await page_times(client, suite, rounds) for suite in ("few", "many")]
    return [
        Ratio(f"{RUNS} runs, {LISTENERS} listeners: lost or doubled", missed, 0, " events"),
        Ratio(
            "a run with a stalled listener, against none",
            statistics.median(slowdowns),
            1.2,
        ),
        Ratio("a page of 5,000 results, against 50: first request", many[0] / few[0], None),
        Ratio("a page of 5,000 results, against 50: later requests", many[1] / few[1], 3),
    ]


def run(folder, rounds):
    furnish(folder)
    with serving(folder) as url:
        return asyncio.run(measure(url, folder, rounds))
