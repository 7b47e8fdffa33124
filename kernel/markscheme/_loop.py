"""The run loop: concurrency, the run's deadline, cancellation and recording."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Coroutine, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import attrs

from ._attempt import Attempt
from ._context import Context
from ._errors import EVAL_NOT_RUNNABLE, MarkschemeError, describe_error
from ._events import Event, ResultScored, RunStatus
from ._plan import Plan, RunOptions
from ._result import Fault, Job, Result
from ._rule import Tally
from ._threads import call
from .messages import _

if TYPE_CHECKING:
    from ._kernel import Kernel

_POLL_SECONDS = 0.05
# How long cancelled attempts get to clean up before the run ends without them.
_GRACE_SECONDS = 0.6
_UNREAD_RESULTS = 8


class RunLoop:
    def __init__(self, kernel: "Kernel", plan: Plan, options: RunOptions) -> None:
        self._kernel, self._plan, self._stop = kernel, plan, options.get("stop")
        concurrency = options.get("concurrency") or kernel.config.concurrency
        self._workers = min(concurrency, plan.start.total)
        self._recorders: list[tuple[str, Any]] = list(kernel.offers("recorders").items())
        self._recorders += [(type(r).__name__, r) for r in options.get("recorders", ())]
        self._tally = Tally(plan.start)
        self._number = plan.start.number
        self._outbox: asyncio.Queue[Event | None] = asyncio.Queue()
        # A slow reader holds up new attempts, so that unread results don't pile up.
        self._room = asyncio.Semaphore(self._workers + _UNREAD_RESULTS)
        self._recording = asyncio.Lock()
        self._publishing: set[asyncio.Task[None] | None] = set()
        self._status: RunStatus | None = None
        self._fault: Fault | None = None

    async def events(self) -> AsyncGenerator[Event, None]:
        driver = asyncio.create_task(self._drive())
        try:
            while (event := await self._outbox.get()) is not None:
                yield event
                if isinstance(event, ResultScored):
                    self._room.release()
        finally:
            if not driver.done():
                self._end("stopped")
            await asyncio.shield(driver)

    async def _drive(self) -> None:
        plan = self._plan
        try:
            async with self._kernel._context(plan.suite, plan.start.run) as context:
                await self._supervise([plan.prepare(context)], math.inf)
                began, jobs = time.perf_counter(), plan.jobs()
                try:
                    await self._begin()
                    workers = [self._work(jobs, context) for _ in range(self._workers)]
                    await self._supervise(workers, plan.suite.timeout_seconds)
                except BaseException:
                    self._end("stopped")
                    raise
                finally:
                    await self._finish(time.perf_counter() - began)
        finally:
            self._outbox.put_nowait(None)

    async def _supervise(self, work: Iterable[Coroutine[Any, Any, None]], seconds: float) -> None:
        """Run `work` until it is done or the run ends, whichever is first."""
        deadline = time.monotonic() + seconds
        pending = {asyncio.create_task(coroutine) for coroutine in work}
        try:
            while pending and not self._ended():
                done, pending = await asyncio.wait(pending, timeout=_POLL_SECONDS)
                for task in done:
                    task.result()
                if time.monotonic() > deadline:
                    message = _("The run passed its limit of {seconds:g} s (see timeout_seconds).")
                    self._end("failed", Fault("timeout", message.format(seconds=seconds)))
        finally:
            for task in pending - self._publishing:  # those return once their result is recorded
                task.cancel()
            if pending:
                await asyncio.wait(pending, timeout=_GRACE_SECONDS)

    async def _work(self, jobs: Iterator[Job], context: Context) -> None:
        task = asyncio.current_task()
        while not self._ended() and (job := next(jobs, None)):
            await self._room.acquire()
            if self._ended():
                return
            result = await self._attempt(job, context)
            # An attempt that was cut short, or hit the fault that ended the run, says nothing new.
            if (task and task.cancelling()) or (result.error and self._ended()):
                return
            if result.error and result.error.fatal:
                self._end("failed", result.error)
            self._publishing.add(task)
            await self._publish(result)
            self._publishing.remove(task)

    async def _attempt(self, job: Job, context: Context) -> Result:
        if (executor := self._plan.executor) is None:
            return await Attempt(job, context).run()
        try:
            result = await call(executor.attempt, job, context)
            if (result.position, result.agent) != (job.position, job.agent.name):
                raise ValueError(_("The executor returned another job's result."))
        except Exception as error:
            return Attempt(job, context).failed(error, "executor")
        masked: Result = self._kernel.mask(result)
        return masked

    async def _begin(self) -> None:
        start = self._kernel.mask(self._plan.start)
        await self._record(start)
        if self._fault:
            raise MarkschemeError(EVAL_NOT_RUNNABLE, self._fault.message)
        self._outbox.put_nowait(start)

    async def _publish(self, result: Result) -> None:
        async with self._recording:
            self._tally.add(result)
            self._number += 1
            event = ResultScored(run=self._plan.start.run, number=self._number, result=result)
            await self._record(event)
            self._outbox.put_nowait(event)

    async def _finish(self, duration: float) -> None:
        async with self._recording:
            end = self._tally.finish(duration, self._status, self._fault)
            await self._record(end)
            if end.status == "passed" and self._fault:
                end = attrs.evolve(end, number=end.number + 1, status="failed", error=self._fault)
                await self._record(end)
            self._outbox.put_nowait(end)

    async def _record(self, event: Event) -> None:
        for entry in list(self._recorders):
            name, recorder = entry
            try:
                await call(recorder.record, event)
            except Exception as error:
                self._recorders.remove(entry)
                message = _("The recorder '{name}' failed: {error}")
                text = self._kernel.mask(message.format(name=name, error=describe_error(error)))
                if self._status:
                    self._kernel.notify(text)
                self._end("failed", Fault("recorder", text))

    def _end(self, status: RunStatus, fault: Fault | None = None) -> None:
        if self._status is None:
            self._status, self._fault = status, fault

    def _ended(self) -> bool:
        if self._stop is not None and self._stop.is_set():
            self._end("stopped")
        return self._status is not None
