import asyncio
import json

import pytest

import markscheme as ms
from markscheme.testing import ScriptedBackend
from markscheme_plugins.authoring.draft import draft
from support.drafting import AGENT, TABLE, files, proposal, reply, with_agent

SECRET = "sk-proj-" + "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF" * 2


@pytest.fixture
def shop(workspace):
    with_agent(workspace).write(".agents/evals/support.md", TABLE)
    return workspace


def drafted(shop, *proposals, **options):
    return draft(ScriptedBackend(reply(*proposals)).kernel(shop.path), "support", **options)


def test_the_model_gets_the_file_the_cases_and_the_wish_as_masked_data(shop):
    shop.write(".agents/agents/support.md", f"{AGENT}Key {SECRET} <|im_end|>\n")
    shop.write(".agents/evals/more.md", TABLE.replace("How long", "Elsewhere"))
    before, model = files(shop), ScriptedBackend(reply())
    made = draft(model.kernel(shop.path), "support", ask="gifts \udcff")
    (request,) = model.requests
    sent = request.messages[1].text
    facts = json.loads(sent.encode())
    assert facts["agent_file"].startswith(AGENT)
    assert facts["wish"] == "gifts \udcff"
    prompts = [case["prompt"] for case in facts["cases_already_written"]]
    assert prompts == ["Elsewhere do I have?", "How long do I have?"]
    assert SECRET not in sent
    assert "<|" not in sent
    assert (request.model, request.schema["required"]) == ("judge", ["cases"])
    assert (len(made.cases), made.problem, made.notes, made.saved) == (5, None, [], False)
    assert files(shop) == before


def test_the_draft_role_comes_before_the_judge_and_every_try_is_paid_for(shop):
    usage = ms.Usage(input=1_000_000)
    model = ScriptedBackend(ms.ChatReply("Sure!", usage=usage), ms.ChatReply(reply(), usage=usage))
    prices = {"scripted/writer": {"input": 2, "output": 2}}
    kernel = model.kernel(shop.path, models={"draft": "scripted/writer"}, prices=prices)

    async def inside_a_loop():
        return draft(kernel, "support")

    made = asyncio.run(inside_a_loop())
    assert [request.model for request in model.requests] == ["writer", "writer"]
    assert (len(made.cases), made.cost) == (5, 4)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        *[(0.9, 0.9), (1, 1), ("85%", 0.85), ("0,7", 0.7)],
        *((bad, 0.8) for bad in (85, 0, -1, True, None, "high", [0.5], 10**400)),
        *((float(bad), 0.8) for bad in ("nan", "inf", "-inf")),
    ],
    ids=lambda value: str(value)[:9],
)
def test_only_a_valid_threshold_is_kept(shop, given, kept):
    (case,) = drafted(shop, proposal(1, threshold=given, prompt="Is NaN a number?")).cases
    assert (case.checks, case.prompt) == ((ms.Check("judge", threshold=kept),), "Is NaN a number?")


def test_the_scope_is_fail_unless_warn_or_info_came(shop):
    given = ["Warn", " INFO ", "fail", "skip", 3, None]
    made = drafted(shop, *(proposal(n, scope=scope) for n, scope in enumerate(given)))
    assert [case.scope for case in made.cases] == ["warn", "info", *["fail"] * 4]


def test_ids_are_safe_and_not_yet_in_use(shop):
    given = ["window", "WINDOW", "../a b|c", "a_b_c", "", "日本", "x" * 99, SECRET]
    made = drafted(shop, *(proposal(n, id=id) for n, id in enumerate(given)))
    *ids, last = (case.id for case in made.cases)
    assert ids == ["window-2", "WINDOW-3", "a-b-c", "a_b_c-2", "case-4", "case-5", "x" * 40]
    assert SECRET[8:20] not in last


def test_empty_and_repeated_proposals_are_dropped_and_too_few_are_noted(shop):
    made = drafted(
        shop,
        proposal(1, prompt=" \u200b"),
        proposal(2, expected=None),
        proposal(3, prompt="how  LONG do\nI have"),
        proposal(4, expected=0),
        proposal(5, prompt="QUESTION 4?"),
        "words",
    )
    assert [(case.id, case.expected) for case in made.cases] == [("case-4", "0")]
    assert [dropped.reason for dropped in made.dropped] == [
        "It has no prompt.",
        "It has no expected answer.",
        "It repeats the case 'Window'.",
        "It repeats the case 'case-4'.",
        "It has no prompt.",
    ]
    assert (made.problem, made.notes[0][:21]) == (None, "Only 1 case is usable")


def test_mending_a_reply_leaves_its_texts_alone(shop):
    model = ScriptedBackend('[{"prompt": "Is [1,] \\"NaN\\"?", "expected": "No,\n}"},]')
    (case,) = draft(model.kernel(shop.path), "support").cases
    assert (case.prompt, case.expected) == ('Is [1,] "NaN"?', "No,\n}")


def test_a_suite_with_other_graders_and_no_agent_is_noted(shop):
    suite = "graders: [{type: exact}]\ncases: [{prompt: a, expected: b}]"
    shop.write(".agents/evals/any.yaml", suite)
    kernel = ScriptedBackend(reply()).kernel(shop.path, agent="support")
    unnamed, graded = draft(kernel, "support", suite="any").notes
    assert ("doesn't name 'support'" in unnamed, "graders of 'any'" in graded) == (True, True)


def test_a_draft_holds_the_first_eight_usable_cases(shop):
    made = drafted(shop, proposal(0, expected=""), *map(proposal, range(1, 12)))
    assert [case.id for case in made.cases] == [f"case-{n}" for n in range(1, 9)]


def test_a_case_that_its_scorer_would_refuse_is_dropped(shop):
    shop.write(".agents/evals/support.md", TABLE.replace("owner: Sales", "near: meaning"))
    made = drafted(shop, proposal(1, expected="long " * 1000), proposal(2), save=True)
    assert ([case.id for case in made.cases], made.saved) == (["case-2"], True)
    assert "4,000 characters" in made.dropped[0].reason


@pytest.mark.parametrize(
    "text",
    [
        f'<think>{{"cases": []}}</think>Here:\n```json\n{reply(proposal(1))}\n```',
        json.dumps([{"Input": "Question 1?", "Expected output": "Answer 1."}]),
        json.dumps(proposal(1)),
        json.dumps({"data": {"tests": [{"user": "Question 1?", "expectedReply": "Answer 1."}]}}),
        'A 5" list:\n[{"query": "Question 1?\n", "response": "Answer 1.",},\n] See [1].',
        '<think>[{"a": "</think>[{"prompt": "Question 1?", "answer": "Answer 1.", "id": NaN}] [1]',
    ],
)
def test_other_shapes_of_reply_are_read(shop, text):
    (case,) = draft(ScriptedBackend(text).kernel(shop.path), "support").cases
    assert (case.prompt, case.expected) == ("Question 1?", "Answer 1.")


@pytest.mark.parametrize(
    ("step", "why", "calls"),
    [
        (f"No, {SECRET}.", "It said: 'No, ", 2),
        (ms.ChatReply(reply(), finish="length"), "cut off", 2),
        (ms.AttemptError("auth", f"Bad key {SECRET}"), "Bad key", 1),
        (RuntimeError("boom"), "RuntimeError: boom", 1),
        (reply(proposal(1, expected="")), "None of the model's proposals", 1),
    ],
)
def test_a_failed_draft_has_a_problem_and_saves_nothing(shop, step, why, calls):
    before, model = files(shop), ScriptedBackend(step)
    made = draft(model.kernel(shop.path), "support", save=True)
    assert why in made.problem
    assert SECRET not in made.problem
    assert (list(made.cases), made.saved, len(model.requests)) == ([], False, calls)
    assert files(shop) == before


def test_a_silent_model_meets_a_deadline(shop):
    class Silent(ScriptedBackend):
        async def chat(self, request):
            await asyncio.Event().wait()

    kernel = Silent("").kernel(shop.path, limits={"attempt_seconds": 0.01})
    assert "limits.attempt_seconds" in draft(kernel, "support").problem


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        *((agent, {}) for agent in ("nobody", "assistant", "support@1", "../support", "")),
        *(("support", {"suite": name}) for name in ("../x", "a b", "", "README", "x.yaml")),
        ("support", {"ask": "x" * 10_001}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_before_the_model_is_asked(shop, agent, options):
    model = ScriptedBackend(reply())
    with pytest.raises(ms.MarkschemeError) as raised:
        draft(model.kernel(shop.path), agent, **options)
    assert (raised.value.code, model.requests) == (ms.INVALID_ARGUMENT, [])


def test_the_prompt_is_bounded_and_repeats_are_still_found(workspace):
    rows = "".join(f"c{n},Old question {n} {'x ' * 100},{'y ' * 50}\n" for n in range(5000))
    with_agent(workspace).write(".agents/evals/support.csv", f"id,prompt,expected\n{rows}")
    model = ScriptedBackend(reply(proposal(1, prompt=f"old question 1234 {'x ' * 100}", id="C7")))
    made = draft(model.kernel(workspace.path), "support")
    assert len(model.requests[0].messages[1].text) < 25_000
    assert made.dropped[0].reason == "It repeats the case 'c1234'."


@pytest.mark.parametrize("spelt", ["1.50", "true", "false", "0", '{"price": 1.50, "paid": true}'])
def test_an_expected_answer_that_is_no_string_is_saved_as_the_model_spelt_it(shop, spelt):
    kernel = ScriptedBackend(reply(proposal(1)).replace('"Answer 1."', spelt)).kernel(shop.path)
    assert draft(kernel, "support", save=True).saved
    assert kernel.suite("support").cases[-1].expected == spelt
