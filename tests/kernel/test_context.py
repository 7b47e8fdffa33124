import asyncio
import contextlib
import threading

import pytest

import markscheme as ms
from markscheme.testing import ScriptedBackend, score_answer
from support.plugins import Events, echo, echo_suite, plugin, scored_by
from support.workspace import wait_until

USED = ms.Usage(input=1000, output=100)
PRICES = {"scripted/model": {"input": 1, "output": 10}, "scripted/judge": {"input": 3, "output": 0}}


class AsksTheJudge:
    chat_model = "judge"

    def score(self, case, answer, context):
        return ms.Score(1, context.sync.chat(answer.text, model="judge").text)


def test_cost_is_the_agents_calls_plus_the_judges():
    offer, suite = scored_by(AsksTheJudge, count=2)
    backend = ScriptedBackend(ms.ChatReply("fine", usage=USED))
    run = backend.kernel(plugins=[offer], prices=PRICES).run(suite)
    assert (run.results[0].cost, run.results[0].answers[0].cost, run.cost) == (0.005, 0.002, 0.01)
    assert run.end.usage == ms.Usage(input=4000, output=400)


def test_one_unknown_price_makes_the_cost_unknown_not_zero():
    offer, suite = scored_by(AsksTheJudge)
    prices = {"scripted/model": PRICES["scripted/model"]}
    kernel = ScriptedBackend(ms.ChatReply("fine", usage=USED)).kernel(
        plugins=[offer], prices=prices
    )
    run = kernel.run(suite)
    assert (run.status, run.results[0].cost, run.cost) == ("passed", None, None)


@pytest.mark.parametrize(
    ("reported", "cost"),
    [
        ({"usage": USED, "model": "scripted/model"}, 0.002),
        ({"usage": USED}, None),
        ({"cost": 0.5}, 0.5),
    ],
)
def test_an_agent_can_report_what_it_spent(reported, cost):
    kernel = ms.Kernel(config={"prices": PRICES})
    assert kernel.run(echo_suite(), agents=[lambda p: ms.Answer(p, **reported)]).cost == cost


def test_a_declared_model_that_is_not_set_refuses_the_run_before_the_agent_is_asked():
    offer, suite = scored_by(AsksTheJudge)
    asked = []
    with pytest.raises(ms.MarkschemeError, match=r"models\.judge") as refusal:
        ms.Kernel(plugins=[offer]).run(suite, agents=[asked.append])
    assert (refusal.value.code, asked) == ("EVAL_NOT_RUNNABLE", [])


def test_the_judge_falls_back_to_the_default_model_and_is_not_overridden():
    offer, suite = scored_by(AsksTheJudge)
    backend = ScriptedBackend("fine")
    kernel = ms.Kernel(plugins=[offer, backend], config={"models": {"default": "scripted/a/b"}})
    kernel.run(suite, model="scripted/other")
    assert [request.model for request in backend.requests] == ["other", "a/b"]


def test_a_call_outside_a_run_is_retried_visibly_and_counted():
    busy = ms.AttemptError("rate_limit", "Slow down.", retry=True, retry_after=0.01)
    backend, notices = ScriptedBackend(busy, ms.ChatReply("hello", usage=USED)), []
    kernel = ms.Kernel(plugins=[backend], config={"prices": PRICES}, on_notice=notices.append)

    async def ask():
        async with kernel.context() as context:
            return (await context.chat("hi", model="scripted/model")).text, context.cost

    assert asyncio.run(ask()) == ("hello", 0.002)
    assert notices == ["scripted/model: Slow down. Trying again in 0.0 s."]


@pytest.mark.parametrize(
    ("error", "calls", "kind"),
    [
        (ms.AttemptError("server", "Down.", retry=True, retry_after=0), 5, "server"),
        (ms.AttemptError("rate_limit", "Busy.", retry=True, retry_after=0), 9, "rate_limit"),
        (ms.AttemptError("rate_limit", "Busy.", retry=True, retry_after=86400), 1, "quota"),
        (ms.AttemptError("request", "Bad."), 1, "request"),
    ],
)
def test_retries_are_bounded(error, calls, kind):
    backend = ScriptedBackend(error)
    (result,) = backend.kernel().run(echo_suite()).results
    assert (len(backend.requests), result.error.kind) == (calls, kind)
    assert result.error.fatal == (kind == "quota")


def test_a_policy_sees_the_plan_and_each_call_and_can_end_the_run():
    class Budget:
        def __init__(self):
            self.spent, self.planned = 0, None

        def before_run(self, start, calls, context):
            self.planned = [call.model for call in calls]

        async def before_call(self, call, context):
            if self.spent >= 0.004:
                raise ms.AttemptError("budget", "Spent.", fatal=True)

        async def after_call(self, call, context):
            self.spent += call.cost

    budget, backend = Budget(), ScriptedBackend(ms.ChatReply("p0", usage=USED))
    kernel = backend.kernel(plugins=[plugin(policies={"budget": budget})], prices=PRICES)
    run = kernel.run(echo_suite(9), concurrency=1)
    assert (run.status, run.error.kind, len(backend.requests)) == ("failed", "budget", 2)
    assert budget.planned == ["scripted/model"]


def test_a_scorer_can_call_another():
    class Either:
        def score(self, case, answer, context):
            checks = ["exact", ms.Check("exact", negate=True)]
            return ms.Score(0.5, str([context.sync.score(c, case, answer).value for c in checks]))

    kernel = ms.Kernel(plugins=[plugin(scorers={"either": Either})])
    assert score_answer("either", "a", expected="a", kernel=kernel).reason == "[1.0, 0.0]"


def test_once_shares_work_within_a_run_but_not_a_failure():
    launches = []

    async def launch():
        launches.append(1)
        await asyncio.sleep(0.05)
        if len(launches) == 1:
            raise ConnectionError
        return len(launches)

    class Shared:
        async def score(self, case, answer, context):
            return ms.Score(1, str(await context.once("key", launch)))

    offer, suite = scored_by(Shared, count=6)
    kernel = ms.Kernel(plugins=[offer])
    first = kernel.run(suite, agents=[echo], concurrency=2)
    assert [r.reason if r.status == "pass" else None for r in first.results] == [None] * 2 + [
        "2"
    ] * 4
    assert kernel.run(suite, agents=[echo]).results[0].reason == "3"


def test_a_resource_is_closed_with_its_attempt_or_its_run():
    log = []

    @contextlib.contextmanager
    def plain(name):
        log.append(f"+{name}")
        yield
        log.append(f"-{name}")

    @contextlib.asynccontextmanager
    async def pool():
        task = asyncio.current_task()
        with plain("pool"):
            yield
            assert asyncio.current_task() is task

    class Uses:
        def score(self, case, answer, context):
            context.sync.resource("pool", pool)
            context.sync.resource("copy", lambda: plain(case.id), per="attempt")
            return ms.Score(1)

    offer, suite = scored_by(Uses, count=2)
    ms.Kernel(plugins=[offer]).run(suite, agents=[echo], concurrency=1)
    assert log == ["+pool", "+c0", "-c0", "+c1", "-c1", "-pool"]


def test_a_thread_left_behind_by_a_deadline_can_spend_nothing_more():
    backend, outcome, late = ScriptedBackend("paid"), [], threading.Event()

    def agent(prompt, context):
        if prompt == "p1":
            late.set()
            wait_until(lambda: outcome)
            return prompt
        late.wait()
        try:
            outcome.append(context.sync.chat("still here"))
        except BaseException as error:
            outcome.append(error)
        return prompt

    kernel = backend.kernel(limits={"attempt_seconds": 0.3})
    kernel.run(echo_suite(2), agents=[agent], concurrency=1)
    assert isinstance(outcome[0], BaseException)
    assert backend.requests == []


def test_the_blocking_context_is_refused_on_the_loop_in_place_of_a_deadlock():
    async def agent(prompt, context):
        return context.sync.chat(prompt)

    (result,) = ScriptedBackend("x").kernel().run(echo_suite(), agents=[agent]).results
    assert "await the context" in result.reason


class Hides:
    def mask(self, text):
        return ms.Filtered(text.replace("hush", "***"), redactions=["word"] * ("hush" in text))


def test_filters_see_the_answer_before_scorers_and_every_event_on_its_way_out():
    seen, events = [], Events()

    class Leaks:
        async def score(self, case, answer, context):
            seen.append(repr((case, answer)))
            await context.chat("is hush right?", model="judge")
            if case.id == "c1":
                raise ms.AttemptError("judge", "hush in an error", fatal=True)
            return ms.Score(1, "hush in a reason")

    def agent(prompt):
        call = ms.ToolCall("read", {"hush": ["hush"]}, result="hush")
        return ms.Answer("hush", tool_calls=[call], metadata={"deep": [RuntimeError("hush")]})

    cases = [
        ms.Case(id, "say hush", expected="hush", checks=[ms.Check("l")]) for id in ("c0", "c1")
    ]
    backend, offer = ScriptedBackend("ok"), plugin(filters={"h": Hides()}, scorers={"l": Leaks})
    kernel = backend.kernel(plugins=[offer])
    run = kernel.run(ms.Suite("s", cases), agents=[agent], recorders=[events], concurrency=1)
    assert len(events.seen) == 4
    assert "hush" not in repr((seen, events.seen, backend.requests))
    assert run.results[0].answers[0].redactions == ("word",)


def test_a_filter_that_raises_withholds_the_text():
    class Broken:
        def mask(self, text):
            if "hush" in text:
                raise ValueError(text)
            return ms.Filtered(text)

    kernel = ms.Kernel(plugins=[plugin(filters={"broken": Broken()})])
    (result,) = kernel.run(echo_suite(), agents=[lambda prompt: "hush"]).results
    assert result.error.kind == "filter"
    assert "hush" not in repr(result)


@pytest.mark.parametrize(("stage", "asked"), [("prompt", []), ("answer", ["p0"])])
def test_a_block_is_listed_and_the_text_reaches_no_scorer(stage, asked):
    class Guard:
        async def screen(self, text, at, context):
            return ms.Filtered(text, blocked="not allowed" if at == stage else "")

    prompts, kernel = [], ms.Kernel(plugins=[plugin(filters={"guard": Guard()})])
    (result,) = kernel.run(echo_suite(), agents=[lambda p: prompts.append(p) or p]).results
    assert (result.status, result.answer, prompts) == ("fail", "[blocked: not allowed]", asked)
    assert result.refusals == (ms.Refusal(stage, reason="not allowed"),)
