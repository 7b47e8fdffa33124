import attrs
import pytest

import markscheme as ms
from support.session import ScriptedModel, calling


def case_with(mocks=None, id="one"):
    metadata = {"mock_tools": mocks} if mocks else {}
    return ms.Case(id, "go", expected="done", checks=[ms.Check("exact")], metadata=metadata)


def mocking(mocks):
    return {"settings": {"mock_tools": mocks}}


@pytest.mark.parametrize(
    ("mock", "told"),
    [
        ("Sent.", ["Sent."] * 3),
        ({"ok": True, "description": "é"}, ['{"ok": true, "description": "é"}'] * 3),
        (["a", 2], ["a", "2", "2"]),
        ({"reply": [None]}, ["[null]"] * 3),
        (["a", "b", {"when": {"n": 2}, "reply": "two"}], ["a", "two", "b"]),
        ([{"when": {"n": 1}, "reply": r} for r in "xy"] + ["z"], ["x", "z", "y"]),
    ],
)
def test_canned_replies_are_given_and_recorded(mock, told):
    model = ScriptedModel(*(calling("send", n=n) for n in (1, 2, 1)), "done")
    result = model.run(suite=mocking({"send": mock}))
    assert model.told == [call.result for call in result.answers[0].tool_calls] == told
    assert model.requests[0].tools[-1].name == "send"


def test_a_call_that_fits_no_reply_never_reaches_the_real_tool(workspace):
    workspace.write("real.txt", "real")
    model = ScriptedModel(calling("read_file", path="real.txt"), "done")
    model.run(workspace, suite=mocking({"read_file": {"when": {"path": "a"}, "reply": "a"}}))
    assert model.told == ["Error: There is no result for these arguments."]


def test_a_mock_needs_no_permission_and_a_cases_replaces_the_suites():
    model = ScriptedModel(calling("run_command", command="x"), calling("delete_file", path="a"), "")
    suite = mocking({"run_command": "suite's", "delete_file": "gone"})
    result = model.run(suite=suite, case=case_with({"run_command": "case's"}))
    assert (model.told, result.answers[0].refusals) == (["case's", "gone"], ())
    assert "Run a shell command." in [tool.description for tool in model.requests[0].tools]


def test_an_agent_may_name_a_tool_that_only_its_case_mocks():
    schema = {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]}
    mock = {"reply": "Sent.", "description": "Send mail.", "parameters": schema}
    model = ScriptedModel(calling("mail"), calling("mail", to="a"), "done")
    model.run(case=case_with({"mail": mock}), options={"tools": "mail"})
    assert model.requests[0].tools == (ms.ToolSpec("mail", "Send mail.", schema),)
    assert model.told == ["Error: 'to' is missing.", "Sent."]
    with pytest.raises(ms.MarkschemeError, match="no tool 'mail'"):
        model.run(options={"tools": "mail"})


def test_each_attempt_starts_from_the_first_reply():
    model = ScriptedModel(calling("job"), "done", calling("job"), "done")
    kernel = ms.Kernel(plugins=[model], config={"models": {"default": "scripted/m"}})
    run = kernel.run(
        ms.Suite("s", [case_with()], **mocking({"job": [1, 2]})), repeat=2, concurrency=1
    )
    assert [result.answers[0].tool_calls[0].result for result in run.results] == ["1", "1"]


@pytest.mark.parametrize(
    ("mocks", "said"),
    [
        (["send"], "tools' names"),
        ({"send": None}, "no reply"),
        ({"send": []}, "no reply"),
        ({"send": {"reply": "x", "wen": {}}}, "Did you mean 'when'"),
        ({"send": {"when": {"n": 1}}}, "'reply' is missing"),
        ({"send": {"reply": "x", "when": "n"}}, "when must"),
        ({"send": {"reply": "x", "parameters": {"to": "string"}}}, "type: object"),
        ({"send": {"reply": "x", "parameters": {"type": "object", "required": 1}}}, "not a valid"),
    ],
)
def test_a_malformed_mock_is_refused_before_any_call(mocks, said):
    model = ScriptedModel("done")
    with pytest.raises(ms.MarkschemeError, match=said):
        model.run(suite=mocking(mocks))
    with pytest.raises(ms.MarkschemeError, match=said):
        model.run(case=case_with(mocks))
    assert model.requests == []


SUITE = """
    cases:
      - {id: a, input: go, expected: done, graders: [exact]}
      - {id: b, input: go, expected: done, graders: [exact], mock_tools: {send: %s}}
"""


def test_a_later_cases_malformed_mock_is_found_in_the_file_first(workspace):
    workspace.write(".agents/evals/s.yaml", SUITE % "[]")
    model = ScriptedModel("done")
    with pytest.raises(ms.MarkschemeError, match=r"s\.yaml:3: mock_tools\.send"):
        workspace.kernel(plugins=[model]).run("s", model="scripted/m")
    assert model.requests == []


def test_an_agent_that_cant_be_mocked_never_gets_a_prompt(workspace):
    workspace.write(".agents/evals/s.yaml", SUITE % "Sent.")
    workspace.write(".agents/agents/own.md", "---\nrunner: command\ncommand: [cat]\n---\n")
    with pytest.raises(ms.MarkschemeError, match="'own' uses the command runner"):
        workspace.kernel().run("s", agents=["own"])
    prompts = []
    mocks = {"send": "Sent."}
    in_a_case = ms.Suite("s", [attrs.evolve(case_with(), metadata={"mock_tools": mocks})])
    for suite in ("s", ms.Suite("s", [case_with()], **mocking(mocks)), in_a_case):
        with pytest.raises(ms.MarkschemeError, match="real tools"):
            workspace.kernel().run(suite, agents=[prompts.append])
    assert prompts == []


@pytest.mark.parametrize("name", ["read_fil", "raed_file", "ReadFile", "read-file"])
def test_a_misspelt_mock_refuses_the_run(name):
    model = ScriptedModel("done")
    with pytest.raises(ms.MarkschemeError, match="Did you mean 'read_file'"):
        model.run(case=case_with({name: "ok"}))
    assert model.requests == []


def test_a_like_name_is_a_new_tool_if_no_real_one_is_left_live():
    model = ScriptedModel("done")
    for mocks, tools in [
        ({"read_fil": "a", "read_file": "b"}, None),
        ({"read_fil": "a"}, ["list_files"]),
        ({"read_mail": "a", "search_flights": "b", "web_search": "c"}, None),
    ]:
        options = {"tools": tools} if tools else {}
        assert model.run(suite=mocking(mocks), options=options).status == "pass"


def test_another_cases_mock_doesnt_excuse_a_misspelt_one(workspace):
    cases = [case_with({"read_file": "a"}, "right"), case_with({"read_fil": "a"}, "wrong")]
    kernel = workspace.kernel(plugins=[ScriptedModel("done")])
    run = kernel.run(ms.Suite("s", cases), model="scripted/m")
    assert {r.case: r.status for r in run.results} == {"right": "pass", "wrong": "error"}
