import asyncio
import contextlib
import gc
import json
import threading
import weakref

import pytest

import markscheme as ms
from markscheme.testing import ScriptedBackend
from support.plugins import Events, echo, echo_suite, plugin, scored_by


async def hangs_from_the_third(prompt):
    if prompt not in ("p0", "p1"):
        await asyncio.Event().wait()
    return prompt


@pytest.mark.parametrize(
    ("config", "options", "most"),
    [({}, {}, 4), ({"concurrency": 2}, {}, 2), ({}, {"concurrency": 7}, 7)],
)
def test_attempts_run_so_many_at_a_time(config, options, most):
    running, peaks = set(), []

    async def agent(prompt):
        running.add(prompt)
        peaks.append(len(running))
        await asyncio.sleep(0.01)
        running.remove(prompt)
        return prompt

    ms.Kernel(config=config).run(echo_suite(20), agents=[agent], **options)
    assert max(peaks) == most


def test_a_stream_is_numbered_and_ends_with_totals():
    async def collect():
        return [event async for event in ms.Kernel().stream(echo_suite(3), agents=[echo])]

    events = asyncio.run(collect())
    assert [type(e) for e in events] == [ms.RunStarted, *[ms.ResultScored] * 3, ms.RunFinished]
    assert [event.number for event in events] == [1, 2, 3, 4, 5]
    assert (events[-1].status, events[-1].outcomes[0].cases_passed) == ("passed", 3)


def test_the_blocking_call_works_inside_a_running_loop_and_leaves_it_alone():
    async def host():
        loop = asyncio.get_running_loop()
        before = dict(vars(type(loop)))
        run = ms.Kernel().run(echo_suite(), agents=[echo])
        assert asyncio.get_running_loop() is loop
        assert dict(vars(type(loop))) == before
        return run

    assert asyncio.run(host()).status == "passed"


def test_a_stop_flag_returns_what_was_scored_while_a_thread_is_still_blocked():
    stop, release = threading.Event(), threading.Event()

    def agent(prompt):
        if prompt == "p2":
            stop.set()
            release.wait()
        return prompt

    run = ms.Kernel().run(echo_suite(5), agents=[agent], concurrency=1, stop=stop)
    release.set()
    assert (run.status, [result.case for result in run.results]) == ("stopped", ["c0", "c1"])


def test_cancelling_records_a_stopped_run_with_its_results(workspace):
    kernel, events = workspace.kernel(), Events()

    async def cancel_midway():
        run = kernel.arun(echo_suite(5), agents=[hangs_from_the_third], recorders=[events])
        task = asyncio.create_task(run)
        while len(events.results) < 2:
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_midway())
    run = kernel.find_run("echo@latest")
    assert (run.status, len(run.results)) == ("stopped", 2)
    assert events.seen[-1].status == "stopped"


def test_a_task_that_is_cancelled_again_and_again_ends_after_its_run():
    events = Events()

    async def cancel_as_anyio_does():
        run = ms.Kernel().arun(echo_suite(5), agents=[hangs_from_the_third], recorders=[events])
        task = asyncio.create_task(run)
        while len(events.results) < 2:
            await asyncio.sleep(0.01)
        while task.cancel():
            await asyncio.sleep(0)
        assert task.cancelled() and isinstance(events.seen[-1], ms.RunFinished)

    asyncio.run(cancel_as_anyio_does())


@pytest.mark.parametrize("close", [contextlib.aclosing, contextlib.nullcontext])
def test_leaving_a_stream_stops_the_run(close):
    events = Events()

    async def leave_early():
        stream = ms.Kernel().stream(
            echo_suite(5), agents=[hangs_from_the_third], recorders=[events]
        )
        async with close(stream):
            async for event in stream:
                if isinstance(event, ms.ResultScored):
                    break

    asyncio.run(leave_early())
    assert events.seen[-1].status == "stopped"


def test_an_agent_that_swallows_its_cancellation_gets_no_result():
    stop = threading.Event()

    async def stubborn(prompt):
        stop.set()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        return prompt

    run = ms.Kernel().run(echo_suite(), agents=[stubborn], stop=stop)
    assert (run.status, list(run.results)) == ("stopped", [])


def test_a_run_past_its_timeout_has_failed_and_keeps_what_was_scored():
    run = ms.Kernel().run(echo_suite(3, timeout_seconds=0.5), agents=[hangs_from_the_third])
    assert (run.status, run.error.kind, len(run.results)) == ("failed", "timeout", 2)


def test_a_judge_that_runs_out_of_quota_fails_the_run_and_the_denominator_stays():
    class Judge:
        async def score(self, case, answer, context):
            return ms.Score(float((await context.chat("rate it", model="judge")).text))

    offer, suite = scored_by(Judge, count=4)
    backend = ScriptedBackend("1", ms.AttemptError("quota", "No credit.", fatal=True))
    run = backend.kernel(plugins=[offer]).run(suite, agents=[echo], concurrency=1)
    assert (run.status, run.score, run.error.kind) == ("failed", 0.25, "quota")
    assert len(backend.requests) == 2


class FailsOn:
    def __init__(self, kind):
        self.kind = kind

    def record(self, event):
        if isinstance(event, self.kind):
            raise OSError("disk full")


@pytest.mark.parametrize("kind", [ms.ResultScored, ms.RunFinished])
def test_a_recorder_that_cannot_write_leaves_no_green_run_anywhere(workspace, kind):
    kernel = workspace.kernel()
    run = kernel.run(echo_suite(), agents=[echo], recorders=[FailsOn(kind)])
    assert (run.status, run.error.kind) == ("failed", "recorder")
    assert "disk full" in run.error.message
    stored = kernel.find_run(run.id)
    assert (stored.status, len(stored.results)) == ("failed", 1)


def test_a_recorder_that_cannot_start_refuses_the_run_before_any_call():
    asked = []
    with pytest.raises(ms.MarkschemeError, match="disk full") as refusal:
        ms.Kernel().run(echo_suite(), agents=[asked.append], recorders=[FailsOn(ms.RunStarted)])
    assert (refusal.value.code, asked) == ("EVAL_NOT_RUNNABLE", [])


def test_with_a_log_answers_are_not_held_in_memory(workspace):
    references, most_alive = [], []

    class Watch:
        async def record(self, event):
            if isinstance(event, ms.ResultScored):
                references.append(weakref.ref(event.result))
                most_alive.append(sum(reference() is not None for reference in references))

    run = workspace.kernel().run(echo_suite(200), agents=[echo], recorders=[Watch()])
    gc.collect()
    assert max(most_alive) <= 16
    assert not any(reference() for reference in references)
    assert [result.answer for result in run.results[-2:]] == ["p198", "p199"]


def test_a_job_and_its_result_can_cross_as_plain_data():
    worker = ScriptedBackend("p0", "wrong").kernel()

    def across(value):
        return ms.from_data(json.loads(json.dumps(ms.to_data(value))), type(value))

    class Elsewhere:
        async def attempt(self, job, context):
            if job.case.id == "c2":
                raise ConnectionError("the worker died")
            return across(await worker.attempt(across(job)))

    offer = plugin(executors={"elsewhere": Elsewhere()})
    kernel = ScriptedBackend("unused").kernel(plugins=[offer], executor="elsewhere")
    run = kernel.run(echo_suite(3), concurrency=1)
    assert [result.status for result in run.results] == ["pass", "fail", "error"]
    assert run.results[2].error.kind == "executor"


def test_the_start_says_what_was_chosen_and_overridden():
    kernel = ScriptedBackend("p1").kernel()
    options = {"cases": ["c1"], "model": "scripted/other", "purpose": "trial", "parent": "abc"}
    start = kernel.run(echo_suite(2), **options).start
    assert (start.selection, start.overrides) == ({"cases": ("c1",)}, {"model": "scripted/other"})
    assert (start.purpose, start.parent, start.total) == ("trial", "abc", 1)
    assert start.fingerprint == kernel.fingerprint(echo_suite(2))
    assert start.agents != kernel.run(echo_suite(2)).start.agents


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": ["c0", "cc1"]}, "Did you mean 'c1'?"),
        ({"tags": ["none"]}, "No case"),
        ({"concurrency": 0}, "1 or more"),
        ({"repeat": 0}, "1 or more"),
        ({"cases": []}, "can't be empty"),
        ({"model": ""}, "can't be empty"),
    ],
)
def test_a_request_that_would_run_nothing_is_refused(options, message):
    with pytest.raises(ms.MarkschemeError, match=message):
        ms.Kernel().run(echo_suite(2), agents=[echo], **options)


def test_a_misspelt_argument_is_refused():
    with pytest.raises(TypeError, match="Did you mean 'agents'"):
        ms.Kernel().run(echo_suite(), agent=echo)


def test_attempts_that_were_cut_short_are_still_paid_for():
    async def agent(prompt, context):
        await context.chat(prompt)
        await asyncio.Event().wait()

    backend = ScriptedBackend(ms.ChatReply("", usage=ms.Usage(input=1_000_000)))
    kernel = backend.kernel(prices={"scripted/model": {"input": 1, "output": 1}})
    run = kernel.run(echo_suite(9, timeout_seconds=0.5), agents=[agent])
    assert (list(run.results), run.cost) == ([], 4)


def test_a_stop_waits_for_neither_a_stuck_recorder_nor_a_stuck_resource(workspace):
    stop, release = threading.Event(), threading.Event()

    class Stuck:
        def record(self, event):
            if isinstance(event, ms.ResultScored):
                stop.set()
                release.wait()

    @contextlib.contextmanager
    def never_closes():
        yield
        release.wait()

    def agent(prompt, context):
        context.sync.resource("pool", never_closes)
        return prompt

    kernel = workspace.kernel(on_notice=lambda message: None)
    run = kernel.run(echo_suite(3), agents=[agent], recorders=[Stuck()], stop=stop, concurrency=1)
    release.set()
    assert (run.status, len(run.results)) == ("stopped", 1)


def test_a_run_whose_log_goes_missing_does_not_pass(workspace, home):
    class DeletesTheLog:
        def record(self, event):
            if isinstance(event, ms.RunFinished):
                next(home.rglob("*.jsonl")).unlink()

    # More cases than may wait unread, so the run has found its log before the log goes.
    run = workspace.kernel().run(echo_suite(50), agents=[echo], recorders=[DeletesTheLog()])
    assert (run.status, run.error.kind) == ("failed", "recorder")
