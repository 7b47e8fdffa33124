"""The Python API under the release commands."""

import asyncio
import contextlib
import difflib
import math
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import attrs

import markscheme as ms
from markscheme.messages import _

from .._plumbing.agent_names import REFERENCE
from .._plumbing.comparison import Comparison
from . import _freezing, _gate
from ._changes import Draft, changing, checked_weights, default_actor, refuse
from ._promotion import Evaluate, earn_verdicts, stopped
from ._real_runs import WITHHELD, NotStarted, answer_once, failure_of, screened
from ._store import now, open_store
from .values import (
    Admission,
    Change,
    Gate,
    HistoryEntry,
    RealRun,
    Reply,
    State,
    Status,
    Version,
    VersionStatus,
)

_CODE_CHECK_SECONDS = 60


class Releases:
    """A workspace's releases, open inside `async with`. Tasks may share one.

    A `reference` is `AGENT@N` or `AGENT@current`. A refusal by the gate is a `MarkschemeError`
    with the code `EVAL_GATE_FAILED`, and its `admission` has the details.
    """

    def __init__(self, kernel: ms.Kernel, *, actor: str | None = None) -> None:
        self._kernel, self._actor = kernel, actor
        self._open = contextlib.AsyncExitStack()
        self._code_checked: dict[str, float] = {}

    async def __aenter__(self) -> Self:
        self._store = await self._open.enter_async_context(open_store(self._kernel))
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._open.aclose()

    # Versions

    async def add_version(
        self, agent: str, *, note: str = "", current: bool = False, revision: str | None = None
    ) -> tuple[Version, bool, Change]:
        """Freeze an agent. Returns its version, whether that is new, and what else changed."""
        if REFERENCE.fullmatch(agent):
            message = _("'{name}' is already a version. Name the agent alone.").format(name=agent)
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)
        snapshot, pin = await _freezing.freeze(self._kernel, agent, revision)
        async with self._changing(snapshot.name, "version add") as draft:
            note = self._kernel.mask(note)
            version, is_new = await self._store.add_version(snapshot, pin, note, self.actor)
            draft.detail, draft.added_a_version = version.name, is_new
            if current:
                await draft.make_current(version)
        return version, is_new, draft.change

    async def version(self, reference: str) -> Version:
        return await self._store.find(reference)

    async def diff(self, before: str, after: str | None = None) -> list[str]:
        """Return a unified diff of two versions, or of one and its agent's files today."""
        old = await self.version(before)
        if after:
            new = await self.version(after)
        else:
            snapshot, pin = await _freezing.freeze(self._kernel, old.agent, None)
            new = attrs.evolve(old, snapshot=snapshot, pin=pin)
        then, today = (self._kernel.mask(v.as_text()).split("\n") for v in (old, new))
        names = (old.name, new.name if after else old.agent)
        return list(difflib.unified_diff(then, today, *names, lineterm=""))

    async def use(self, reference: str) -> Change:
        """Make a version current, if the gate admits it. That ends any split."""
        version = await self.version(reference)
        async with self._changing(version.agent, "version use", version.name) as draft:
            await draft.make_current(version)
        return draft.change

    async def against_current(self, run: ms.Run) -> list[tuple[str, str, Comparison]]:
        """Compare each version in a run with the current one's latest other verdict on that suite.

        Returns the version's name, the current one's and the comparison.
        """
        found = []
        for name in filter(REFERENCE.fullmatch, run.start.agents):
            with contextlib.suppress(ms.MarkschemeError):  # no current version, or no log
                current = await self.version(f"{name.rpartition('@')[0]}@current")
                verdict = await self._store.verdict(current, run.suite)
                if verdict and current.name != name:
                    before = _gate.alone(self._kernel.find_run(verdict.run), current.name)
                    found.append(
                        (name, current.name, Comparison.of(before, _gate.alone(run, name)))
                    )
        return found

    # The gate

    async def set_gate(self, agent: str, suite: str, *, required: bool = True) -> Change:
        agent = (await self.state(agent)).agent
        read, _fingerprint = await asyncio.to_thread(_gate.gating_suite, self._kernel, agent, suite)
        async with self._changing(agent, "gate set") as draft:
            draft.state = attrs.evolve(draft.state, gate=Gate(read.name, required))
        return draft.change

    async def remove_gate(self, agent: str) -> Change:
        async with self._changing((await self.state(agent)).agent, "gate remove") as draft:
            draft.state = attrs.evolve(draft.state, gate=None)
        return draft.change

    async def gated_by(self, suite: str) -> list[str]:
        """Return the agents whose gate is this suite."""
        states = [await self._store.state(agent) for agent in await self._store.agents()]
        return [state.agent for state in states if state.gate and state.gate.suite == suite]

    async def rename_suite(self, old: str, new: str) -> None:
        """Have the gates and verdicts of a suite follow it to its new name, all in one step."""
        actor = self.actor
        async with self._store.transaction():
            await self._store.rename_verdicts(old, new)
            for agent in await self.gated_by(old):
                before = await self._store.state(agent)
                assert before.gate
                after = attrs.evolve(before, gate=attrs.evolve(before.gate, suite=new))
                detail = f"{old} -> {new}"
                await self._store.write(before, after, actor, "suite rename", detail, refused=False)

    async def check(self, reference: str) -> Admission:
        """Ask the gate, and change nothing. A refusal is raised."""
        version = await self.version(reference)
        state = await self._store.state(version.agent)
        found = await _gate.consider(self._kernel, self._store, state, version)
        found = await _gate.explained(self._kernel, self._store, found)
        if not found.admitted:
            raise _gate.Refused(found)
        return found

    async def promote(
        self,
        reference: str,
        *,
        without_baseline: bool = False,
        concurrency: int | None = None,
        recorders: Sequence[Any] = (),
        stop: threading.Event | None = None,
        on_run: Callable[[ms.Run], None] | None = None,
        evaluate: Evaluate | None = None,
    ) -> Change:
        """Make a version current, after any runs that the gate needs.

        Those get `concurrency`, `recorders` and `stop`, and go to `on_run` as each ends.
        `evaluate(suite, version)` makes such a run in the kernel's place.
        """

        async def run(suite: str, of: Version) -> ms.Run:
            options = ms.RunOptions(concurrency=concurrency, recorders=recorders, stop=stop)
            options["agents"] = [of.name]
            done = await (evaluate(suite, of) if evaluate else self._kernel.arun(suite, **options))
            if on_run:
                on_run(done)
            return done

        version = await self.version(reference)
        refusal, excused = await earn_verdicts(
            self._kernel, self._store, version, run, without_baseline
        )
        if stop and stop.is_set():
            raise stopped()
        if refusal:
            raise await refuse(self._kernel, self._store, refusal, self.actor, "promote")
        async with self._changing(version.agent, "promote", version.name) as draft:
            await draft.make_current(version, excused)
        return draft.change

    # Traffic and history

    async def split(self, agent: str, weights: Mapping[int, int]) -> Change:
        """Split real work among versions. The gate must admit each that gets a share."""
        shares = checked_weights(weights)
        versions = {number: await self.version(f"{agent}@{number}") for number in weights}
        async with self._changing(agent, "traffic") as draft:
            await draft.share_among((versions[number] for number in shares), shares)
        return draft.change

    async def rollback(self, agent: str, *, expect: str | None = None) -> Change:
        """Drop the split or, with none, go back one version. No gate applies.

        With `expect`, it is `STALE` unless that is still the state's `fingerprint`.
        """
        async with self._changing((await self.state(agent)).agent, "rollback") as draft:
            draft.roll_back(expect)
        return draft.change

    async def preview_rollback(self, agent: str) -> Change:
        """Return what `rollback` would do, or refuse as it would. Nothing changes."""
        draft = Draft(self._kernel, self._store, await self.state(agent), "")
        draft.roll_back(None)
        return draft.change

    async def state(self, agent: str) -> State:
        """Return what is released now. Its `route(name)` needs no further I/O."""
        state = await self._store.state(agent)
        if state == State(agent=agent) and agent not in await self._store.agents():
            if REFERENCE.fullmatch(agent):
                message = _("'{name}' is a version. Name the agent alone.").format(name=agent)
                raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)
            return await self._store.state(
                (await asyncio.to_thread(self._kernel.agent, agent)).name
            )
        return state

    async def route(self, agent: str, *names: str) -> list[int]:
        """Return the version for each name."""
        state = await self.state(agent)
        if state.current is None and not state.traffic:
            await self.version(f"{agent}@current")  # raises, with what to do
        return [number for number in map(state.route, names) if number is not None]

    async def history(self, agent: str) -> list[HistoryEntry]:
        """Return every change and refusal, oldest first."""
        return await self._store.history((await self.state(agent)).agent)

    async def status(self, agent: str) -> Status:
        """Each version's verdict is its newest on the gate's suite or, with no gate, on any."""
        state, fingerprints, rows = await self.state(agent), dict[str, str | None](), []
        for version in await self._store.versions(state.agent):
            verdict = await self._store.verdict(version, state.gate.suite if state.gate else None)
            if verdict and verdict.suite not in fingerprints:
                fingerprints[verdict.suite] = await asyncio.to_thread(self._now, verdict.suite)
            if verdict and (fingerprint := fingerprints[verdict.suite]):
                verdict = await self._store.verdict(version, verdict.suite, fingerprint) or verdict
            runs, succeeded, cost = await self._store.figures(version)
            valid = verdict is not None and verdict.fingerprint == fingerprints[verdict.suite]
            rows.append(VersionStatus(version, runs, succeeded, cost, verdict, valid))
        return Status(state, rows)

    # Real runs

    async def ask(
        self,
        agent: str,
        prompt: str,
        *,
        name: str | None = None,
        history: Sequence[ms.Message] = (),
    ) -> RealRun:
        """Do a real run, on the version that `name` routes to unless `agent` is a version.

        `history` is the conversation before `prompt`. An agent that can't take it is refused.
        """
        if not REFERENCE.fullmatch(agent):
            agent = (await self.state(agent)).agent
        reply = await self.reply(agent, prompt, name=name, history=history)
        if reply.failure == "not_started":
            raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, reply.run.reason, reply.problems)
        return reply.run

    async def reply(
        self,
        agent: str,
        prompt: str,
        *,
        name: str | None = None,
        history: Sequence[ms.Message] = (),
    ) -> Reply:
        """Do as `ask` does, and also return the tokens used and the way in which it failed.

        No agent's file is read, so any name that isn't released is `EVAL_NOT_FOUND`.
        """
        name = secrets.token_hex(8) if name is None else name
        if not REFERENCE.fullmatch(agent):
            agent = f"{agent}@{(await self._store.state(agent)).route(name) or 'current'}"
        version = await self.version(agent)
        run = RealRun("", version.agent, version.number, name, "", WITHHELD, None, False, "", 0, 0)
        await self._say_if_code_differs(version)
        try:
            result = await answer_once(self._kernel, version.as_agent(), prompt, history)
        except NotStarted as error:
            run = await self._record(attrs.evolve(run, reason=error.message))
            return Reply(run, ms.Usage(), "not_started", error.problems)
        answer = None if result.error else result.answers[0]
        if answer and (changed := _freezing.revision_differs(version, answer)):
            self._kernel.notify(changed)
        run = attrs.evolve(
            run,
            succeeded=result.status == "pass",
            cost=result.cost,
            input=result.prompt,
            answer=answer.text if answer else None,
            reason=result.reason,
            duration=result.duration,
        )
        return Reply(await self._record(run), result.usage, failure_of(result))

    async def served(self) -> dict[str, Version]:
        """Return each released agent's version and every `AGENT@N`, by the name that `ask` takes.

        Under a split, the agent's name gives the version with the largest share.
        """
        found = {}
        for agent in sorted(await self._store.agents()):
            state, versions = await self._store.state(agent), await self._store.versions(agent)
            main = max(state.traffic, key=state.traffic.__getitem__, default=state.current)
            if main:
                found[agent] = versions[main - 1]
            found |= {version.name: version for version in versions}
        return found

    async def report(
        self,
        agent: str,
        version: int,
        *,
        succeeded: bool,
        cost: float | None = None,
        name: str = "",
        input: str = "",
        answer: str | None = None,
        reason: str = "",
        duration: float | None = None,
    ) -> RealRun:
        """Record a real run that the host did itself. A `cost` of None is unknown."""
        if cost is not None and not 0 <= cost < math.inf:
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, _("A cost is a number from 0 up."))
        outcome = (succeeded, reason, cost, duration)
        run = RealRun("", agent, version, name, "", input, answer, *outcome)
        return await self._record(await screened(self._kernel, run))

    async def _record(self, run: RealRun) -> RealRun:
        run = attrs.evolve(self._kernel.mask(run), id=secrets.token_hex(8), started=now())
        try:
            await self._store.add_real_run(run)
        except ms.MarkschemeError:
            await self.version(f"{run.agent}@{run.version}")  # a better message, if that is why
            raise
        return run

    async def real_runs(self, agent: str, limit: int = 20, offset: int = 0) -> list[RealRun]:
        """Return the newest real runs."""
        return await self._store.real_runs((await self.state(agent)).agent, limit, offset)

    async def real_run(self, id: str) -> RealRun:
        """Return a real run by its ID, or a unique start of one."""
        match await self._store.real_runs_starting(id.lower()) if id.isalnum() else []:
            case [run]:
                return run
            case []:
                message = _("There is no real run '{id}'. `status AGENT --runs` lists them.")
                raise ms.MarkschemeError(ms.EVAL_NOT_FOUND, message.format(id=id))
        message = _("Several real runs start with '{id}'. Give more of the ID.")
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(id=id))

    @property
    def actor(self) -> str:
        """Who the history names for changes made through this object."""
        self._actor = self._actor or default_actor(self._kernel)
        return self._actor

    def _changing(
        self, agent: str, action: str, detail: str = ""
    ) -> contextlib.AbstractAsyncContextManager[Draft]:
        return changing(self._kernel, self._store, agent, self.actor, action, detail)

    async def _say_if_code_differs(self, version: Version) -> None:
        """It reads every suite and runs git, so a busy host doesn't do it for each prompt."""
        if time.monotonic() - self._code_checked.get(version.name, -math.inf) > _CODE_CHECK_SECONDS:
            self._code_checked[version.name] = time.monotonic()
            if changed := await _freezing.code_differs(self._kernel, version):
                self._kernel.notify(changed)

    def _now(self, suite: str) -> str | None:
        try:
            return None if self._kernel.check(suite) else self._kernel.fingerprint(suite)
        except ms.MarkschemeError:
            return None
