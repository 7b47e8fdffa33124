"""Several processes changing one new database at once, some of them killed."""

import contextlib
import itertools
import signal
import sqlite3
import subprocess
import sys

WORKER = """
import asyncio, os, random, signal, sys

import markscheme as ms
from markscheme_plugins.releases import Releases, _store

name, steps, fatal = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
insert, written = _store.Store._insert, []


async def insert_or_die(store, table, *more):
    await insert(store, table, *more)
    written.append(table)
    # The worst moment: a new state is written, and its row of history is not.
    if table == "states" and written.count(table) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)


async def main():
    chance = random.Random(name)
    kernels = [ms.Kernel(".", config={"models": {"default": f"lab/{n}"}}) for n in range(3)]
    print("ready", flush=True)
    sys.stdin.readline()
    for kernel in kernels:
        async with Releases(kernel, actor=name) as releases:
            await releases.add_version("support")
    async with Releases(kernel, actor=name) as releases:
        await releases.set_gate("support", "quiz")
        for _ in range(steps):
            one, other = chance.sample([1, 2, 3], 2)
            command, *arguments = chance.choice([
                (releases.promote, f"support@{one}"),
                (releases.split, "support", {one: 90, other: 10}),
                (releases.rollback, "support"),
            ])
            try:
                change = await command(*arguments)
            except ms.MarkschemeError as error:
                assert error.code in (ms.EVAL_GATE_FAILED, "NOTHING_TO_ROLL_BACK"), error
            else:
                if change.before != change.after:
                    print("changed", flush=True)


_store.Store._insert = insert_or_die
asyncio.run(main())
"""
# A name, how many commands it gives, and the change in the middle of which it kills itself.
PLANS = [("a", 30, 0), ("b", 30, 0), ("c", 999, 3), ("d", 999, 7), ("e", 9999, 0)]


def test_the_state_agrees_with_its_history(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        workers = {}
        for plan in PLANS:
            command = [sys.executable, "-c", WORKER, *map(str, plan)]
            worker = subprocess.Popen(command, cwd=project.workspace.path, **pipes)
            workers[plan[0]] = stack.enter_context(worker)
            stack.callback(worker.kill)
        assert [worker.stdout.readline() for worker in workers.values()] == ["ready\n"] * 5
        assert not project.database.exists()
        for worker in workers.values():
            worker.stdin.close()
        assert workers["e"].stdout.readline() == "changed\n"
        workers["e"].kill()
        reported = {name: worker.stdout.read().count("changed") for name, worker in workers.items()}
        assert [worker.wait() for worker in workers.values()] == [0, 0, *[-signal.SIGKILL] * 3]

    history = project.history("support")
    assert history[0].before == {"current": None, "traffic": {}, "gate": None}
    for earlier, later in itertools.pairwise(history):
        assert later.before == earlier.after
    assert history[-1].after == project.state("support").as_json()
    assert [entry.action for entry in history].count("version add") == 3
    commands = ("promote", "traffic", "rollback")
    changes = [entry for entry in history if entry.action in commands and not entry.refused]
    assert {entry.action for entry in changes} == set(commands)
    for name in "abcd":
        assert sum(entry.actor == name for entry in changes) == reported[name]
    with contextlib.closing(sqlite3.connect(project.database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
