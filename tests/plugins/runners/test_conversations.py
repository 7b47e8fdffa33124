"""Conversations, from a YAML suite to each runner that can hold one."""

import inspect
import time

import pytest

import markscheme as ms
from markscheme.testing import ScriptedBackend
from support.runners import write_agent
from support.server import completion

SUITE = """\
graders: [exact]
cases:
  - id: talk
    turns:
      - {input: a, expected: a, graders: [exact]}
      - {input: b, expected: a A b, graders: [exact]}
      - {input: c, expected: a A b A A B c}
"""
FUNCTION = """
def answer(prompt, messages):
    time.sleep(PAUSE)
    return recital(messages)
"""


def recital(messages):
    """All that was said, with the agent's own words in capitals."""
    return " ".join(
        m["content"].upper() if m["role"] == "assistant" else m["content"] for m in messages
    )


@pytest.fixture(params=["session", "python", "http"])
def talk(request, workspace, server):
    def run(suite=SUITE, keys="", pause=0):
        def reply(sent):
            time.sleep(pause)
            return completion(recital(sent.json["messages"]))

        server.script(reply)
        code = f"import time\nPAUSE = {pause}\n{inspect.getsource(recital)}{FUNCTION}"
        workspace.write("bot.py", code)
        http = "body: {messages: '{{messages}}'}\nanswer: $.choices[0].message.content"
        runners = {
            "session": "model: lab/small",
            "python": "runner: python\ntarget: bot:answer",
            "http": f"runner: http\nurl: {server.url}\n{http}",
        }
        write_agent(workspace, f"{runners[request.param]}\n{keys}")
        lab = {"kind": "openai", "base_url": f"{server.url}/v1"}
        kernel = workspace.kernel(config={"backends": {"lab": lab}})
        return kernel.run(workspace.write("s.yaml", suite), agents=["a"]).results[0]

    return run


def test_each_turn_follows_those_before(talk):
    result = talk()
    assert result.status == "pass", result.reason
    assert [score.turn for score in result.scores] == [1, 2, 3]
    assert [answer.prompt for answer in result.answers] == ["a", "b", "c"]


def test_a_miss_says_which_turn(talk):
    result = talk(SUITE.replace("expected: a A b,", "expected: other,"))
    assert (result.status, result.reason[:8]) == ("fail", "turn 2: ")


def test_the_time_limit_covers_all_the_turns(talk):
    result = talk(keys="timeout_seconds: 1", pause=0.4)
    assert (result.error.kind, result.reason[:5]) == ("timeout", "turn ")


def test_the_limit_on_calls_covers_all_the_turns(workspace):
    async def asks(prompt, context):
        return (await context.chat(prompt)).text

    for agent in (ms.Agent("session"), asks):
        kernel = ScriptedBackend("x").kernel(workspace.path, limits={"model_calls": 2})
        (result,) = kernel.run(workspace.write("s.yaml", SUITE), agents=[agent]).results
        assert (result.error.kind, result.reason[:8]) == ("limit", "turn 3: ")


@pytest.mark.parametrize(
    ("grader", "status"),
    [
        ("{type: tool_order, tools: [a, b], exact: true}", "pass"),
        ("{type: tool_called, name: a, within: turn}", "fail"),
        ("{type: max_tool_calls, limit: 1}", "fail"),
        ("{type: max_tool_calls, limit: 1, within: turn}", "pass"),
        ("{type: max_cost, limit: 0.015}", "fail"),
        ("{type: max_cost, limit: 0.02}", "pass"),
        ("{type: max_latency, limit: 0.09}", "fail"),
        ("no_secrets", "fail"),
    ],
)
def test_the_last_checks_see_the_whole_conversation(workspace, grader, status):
    def agent(prompt):
        time.sleep(0.05)
        text = "sk-ant-api03-" + "a1B2c3D4e5" * 5 if prompt == "a" else "ok"
        return ms.Answer(text, tool_calls=[ms.ToolCall(prompt)], cost=0.01)

    suite = workspace.write(
        "s.yaml", f"graders: [{grader}]\ncases: [{{input: a, turns: [input: b]}}]"
    )
    assert workspace.kernel().run(suite, agents=[agent]).results[0].status == status
