"""`Releases`: versions, the gate, and every change to what is released."""

import asyncio
import contextlib
import difflib
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

import markscheme as ms
from markscheme.messages import _

from .._plumbing.agent_names import REFERENCE
from .._plumbing.comparison import Comparison
from . import _freezing, _gate
from ._changes import Draft, changing, checked_weights, default_actor, refuse
from ._promotion import Evaluate, earn_verdicts, stopped
from ._serving import Serving
from .values import (
    Admission,
    Change,
    Gate,
    HistoryEntry,
    Status,
    Version,
    VersionStatus,
)


class Releases(Serving):
    """A workspace's releases, open inside `async with`. Tasks may share one.

    A `reference` is `AGENT@N` or `AGENT@current`. A refusal by the gate is a `MarkschemeError`
    with the code `EVAL_GATE_FAILED`, and its `admission` has the details.
    """

    def __init__(self, kernel: ms.Kernel, *, actor: str | None = None) -> None:
        super().__init__(kernel)
        self._actor = actor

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
        if snapshot.runner == "http" and not pin.revision:
            message = _("warning: with no `revision` path, a change to the service goes unnoticed.")
            self._kernel.notify(message)
        return version, is_new, draft.change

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

    async def history(self, agent: str) -> list[HistoryEntry]:
        """Return every change and refusal, oldest first."""
        return await self._store.history((await self.state(agent)).agent)

    async def status(self, agent: str) -> Status:
        """Each version's verdict is its newest on the gate's suite or, with no gate, on any."""
        state, fingerprints, rows = await self.state(agent), dict[str, str | None](), []
        for version in await self._store.versions(state.agent):
            verdict = await self._store.verdict(version, state.gate.suite if state.gate else None)
            if verdict and verdict.suite not in fingerprints:
                fingerprints[verdict.suite] = await asyncio.to_thread(
                    self._fingerprint_now, verdict.suite
                )
            if verdict and (fingerprint := fingerprints[verdict.suite]):
                verdict = await self._store.verdict(version, verdict.suite, fingerprint) or verdict
            runs, succeeded, cost = await self._store.figures(version)
            valid = verdict is not None and verdict.fingerprint == fingerprints[verdict.suite]
            rows.append(VersionStatus(version, runs, succeeded, cost, verdict, valid))
        return Status(state, rows)

    @property
    def actor(self) -> str:
        """Who the history names for changes made through this object."""
        self._actor = self._actor or default_actor(self._kernel)
        return self._actor

    def _changing(
        self, agent: str, action: str, detail: str = ""
    ) -> contextlib.AbstractAsyncContextManager[Draft]:
        return changing(self._kernel, self._store, agent, self.actor, action, detail)

    def _fingerprint_now(self, suite: str) -> str | None:
        try:
            return None if self._kernel.check(suite) else self._kernel.fingerprint(suite)
        except ms.MarkschemeError:
            return None
