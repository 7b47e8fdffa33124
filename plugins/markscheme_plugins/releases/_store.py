"""Reading and writing the releases' values. No rule is applied here."""

import contextlib
import json
from collections.abc import AsyncIterator, Mapping
from datetime import UTC, datetime
from typing import Any

import attrs

import markscheme as ms
from markscheme.messages import _, suggest

from .._plumbing.agent_names import split_reference
from ._database import Database, open_database
from .values import HistoryEntry, Pin, RealRun, State, Verdict, Version


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Store:
    def __init__(self, database: Database) -> None:
        self._run, self.transaction = database.run, database.transaction

    # Versions

    async def versions(self, agent: str) -> list[Version]:
        rows = await self._run("SELECT * FROM versions WHERE agent = ? ORDER BY number", agent)
        return [_version(row) for row in rows]

    async def agents(self) -> list[str]:
        rows = await self._run("SELECT agent FROM versions UNION SELECT agent FROM states")
        return [row["agent"] for row in rows]

    async def find(self, reference: str) -> Version:
        """Return the version that `AGENT@N` or `AGENT@current` names."""
        agent, which = split_reference(reference)
        number = (await self.state(agent)).current if which == "current" else which
        query = "SELECT * FROM versions WHERE agent = ? AND number = ?"
        if rows := await self._run(query, agent, number):
            return _version(rows[0])
        if not (last := len(await self.versions(agent))):
            hint = suggest(agent, await self.agents())
            hint += " " + _("`markscheme version add {agent}` makes the first.").format(agent=agent)
        elif number is None:
            hint = _("None is current yet: see `markscheme promote`.")
        else:
            hint = _("The newest is {agent}@{number}.").format(agent=agent, number=last)
        message = _("There is no version {name}.").format(name=reference)
        raise ms.MarkschemeError(ms.EVAL_NOT_FOUND, f"{message} {hint.strip()}")

    async def add_version(
        self, snapshot: ms.Agent, pin: Pin, note: str, actor: str
    ) -> tuple[Version, bool]:
        """Return the version with this content, and whether it is new."""
        agent, content = snapshot.name, ms.fingerprint(snapshot.fingerprint, pin.code, pin.revision)
        query = "SELECT * FROM versions WHERE agent = ? AND content = ?"
        if is_new := not await self._run(query, agent, content):
            ((count,),) = await self._run("SELECT count(*) FROM versions WHERE agent = ?", agent)
            named = {"agent": agent, "number": count + 1, "content": content}
            frozen = {"snapshot": _json(snapshot), "pin": _json(pin)}
            about = {"note": note, "created": now(), "actor": actor}
            await self._insert("versions", {**named, **frozen, **about})
        return _version((await self._run(query, agent, content))[0]), is_new

    # Verdicts

    async def verdict(
        self, version: Version, suite: str | None = None, fingerprint: str | None = None
    ) -> Verdict | None:
        """Return a version's newest verdict, on this suite and fingerprint where they are given."""
        rows = await self._run(
            "SELECT * FROM verdicts WHERE agent = ? AND version = ? AND suite = coalesce(?, suite) "
            "AND fingerprint = coalesce(?, fingerprint) ORDER BY id DESC LIMIT 1",
            *(version.agent, version.number, suite, fingerprint),
        )
        return Verdict(**_without(rows[0], "id")) if rows else None

    async def add_verdict(self, verdict: Verdict, *, replace: bool) -> None:
        """`replace` says what becomes of a verdict that the same run gave before it was resumed."""
        conflict = "OR REPLACE" if replace else "OR IGNORE"
        await self._insert("verdicts", attrs.asdict(verdict), conflict)

    async def withdraw_verdicts(self, run: str) -> bool:
        """Take back the run's passes, and return whether it had given any."""
        had_any = bool(await self._run("SELECT 1 FROM verdicts WHERE run = ? AND passed", run))
        await self._run("DELETE FROM verdicts WHERE run = ? AND passed", run)
        return had_any

    async def rename_verdicts(self, old: str, new: str) -> None:
        await self._run("UPDATE verdicts SET suite = ? WHERE suite = ?", new, old)

    async def mark_off_pin(self, run: str, version: Version) -> None:
        await self._insert("off_pin", {"run": run, "name": version.name}, "OR IGNORE")

    async def was_off_pin(self, run: str, version: Version) -> bool:
        query = "SELECT 1 FROM off_pin WHERE run = ? AND name = ?"
        return bool(await self._run(query, run, version.name))

    # State and history

    async def state(self, agent: str) -> State:
        rows = await self._run("SELECT state FROM states WHERE agent = ?", agent)
        return ms.from_data(json.loads(rows[0]["state"]), State) if rows else State(agent=agent)

    async def write(
        self, before: State, after: State, actor: str, action: str, detail: str, refused: bool
    ) -> None:
        """Store a state with its row of history. The caller holds a transaction."""
        if after != before:
            await self._insert(
                "states", {"agent": after.agent, "state": _json(after)}, "OR REPLACE"
            )
        about = {"time": now(), "actor": actor, "action": action, "detail": detail}
        states = {"before": json.dumps(before.as_json()), "after": json.dumps(after.as_json())}
        await self._insert("history", {"agent": after.agent, "refused": refused, **about, **states})

    async def history(self, agent: str) -> list[HistoryEntry]:
        entries = []
        for row in await self._run("SELECT * FROM history WHERE agent = ? ORDER BY id", agent):
            states = {key: json.loads(row[key]) for key in ("before", "after")}
            entries.append(HistoryEntry(**{**_without(row, "id", "agent"), **states}))
        return entries

    # Real runs

    async def add_real_run(self, run: RealRun) -> None:
        await self._insert("real_runs", attrs.asdict(run))

    async def real_runs(self, agent: str, limit: int, offset: int = 0) -> list[RealRun]:
        query = "SELECT * FROM real_runs WHERE agent = ? ORDER BY place DESC LIMIT ? OFFSET ?"
        rows = await self._run(query, agent, limit, offset)
        return [RealRun(**_without(row, "place")) for row in rows]

    async def real_runs_starting(self, prefix: str) -> list[RealRun]:
        query = "SELECT * FROM real_runs WHERE id >= ? AND id < ? LIMIT 2"
        rows = await self._run(query, prefix, prefix + "g")  # IDs are hexadecimal
        return [RealRun(**_without(row, "place")) for row in rows]

    async def figures(self, version: Version) -> tuple[int, int, float | None]:
        """Return how many real runs a version had, how many succeeded, and their cost."""
        query = (
            "SELECT runs, succeeded, round(cost, 9) FROM figures WHERE agent = ? AND version = ?"
        )
        rows = await self._run(query, version.agent, version.number)
        return tuple(rows[0]) if rows else (0, 0, 0.0)

    async def _insert(self, table: str, row: Mapping[str, Any], conflict: str = "") -> None:
        columns, marks = ", ".join(row), ", ".join("?" * len(row))
        await self._run(
            f"INSERT {conflict} INTO {table} ({columns}) VALUES ({marks})", *row.values()
        )


@contextlib.asynccontextmanager
async def open_store(kernel: ms.Kernel) -> AsyncIterator[Store]:
    async with open_database(kernel) as database:
        yield Store(database)


def _version(row: Any) -> Version:
    snapshot = ms.from_data(json.loads(row["snapshot"]), ms.Agent)
    pin = ms.from_data(json.loads(row["pin"]), Pin)
    return Version(**{**_without(row, "content"), "snapshot": snapshot, "pin": pin})


def _without(row: Any, *columns: str) -> dict[str, Any]:
    return {key: value for key, value in dict(row).items() if key not in columns}


def _json(value: Any) -> str:
    return json.dumps(ms.to_data(value))
