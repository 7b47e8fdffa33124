import pytest

import markscheme as ms

AGENT = ".agents/agents/support.md"
TEXT = """\
---
name: team:support
description: Answers
model: lab/1.10
runner: other
skills: [tone]
timeout_seconds: 30
max_model_calls: 3
tools: [read_file]
temperature: 0.2
stop: [no, 007]
---

Be brief.
Be kind.
"""


@pytest.mark.parametrize("name", ["support", "team:support"])
@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")])
def test_an_agent_with_its_skills(workspace, name, text):
    workspace.write(AGENT, text.encode())
    workspace.write(".agents/agents/broken.md", b"\xff")
    workspace.write(".agents/skills/tone/SKILL.md", "---\ndescription: How\nlicense: x\n---\nWarm.")
    assert workspace.kernel().agent(name) == ms.Agent(
        "team:support",
        instructions="Be brief.\nBe kind.",
        description="Answers",
        model="lab/1.10",
        runner="other",
        options={"tools": ["read_file"], "temperature": 0.2, "stop": ["no", "007"]},
        skills=[ms.Skill("tone", "Warm.", description="How")],
        timeout_seconds=30,
        max_model_calls=3,
    )


def test_the_workspace_wins_over_home_and_home_over_the_built_in(workspace, home):
    built_in = ms.Kernel().agent("assistant")
    assert (built_in.instructions, built_in.path) == ("", None)
    (home / "agents").mkdir()
    (home / "agents" / "assistant.md").write_text("Mine.")
    assert workspace.kernel().agent("assistant").instructions == "Mine."
    workspace.write(".agents/agents/ours.md", "---\nname: assistant\n---\nOurs.")
    assert workspace.kernel().agent("assistant").instructions == "Ours."
    assert ms.Kernel().agent("assistant").instructions == "Mine."


@pytest.mark.parametrize(
    "name", ["../outside", "..", "*", "", "a\0b", "x" * 5000, "suport"], ids=len
)
@pytest.mark.parametrize("kind", ["agent", "skill"])
def test_only_listed_names_are_found(workspace, kind, name):
    for file in ("agents/support.md", "skills/support/SKILL.md", "outside.md", "outside/SKILL.md"):
        workspace.write(f".agents/{file}", "Text.")
    with pytest.raises(ms.MarkschemeError, match="support") as refusal:
        getattr(workspace.kernel(), kind)(name)
    assert refusal.value.code == ms.EVAL_NOT_FOUND


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (
            "---\nmodel: [a]\ntimeout_seconds: 0\nmax_model_calls: 1.5\nskills:\n- x\n---",
            [2, 3, 4, 6],
        ),
        ("---\nmodel: a\nmodel: b\n---\n", [3]),
        ("---\ndescription: Use when: asked\n---\n", [2]),
        ("---\nmodel: a\n", [1]),
        ("# Support\n---\nmodel: a\n---\n", [2]),
        ("Hello\ncafé".encode("cp1252"), [2]),
    ],
)
def test_a_broken_agent_names_its_file_and_lines(workspace, content, lines):
    workspace.write(AGENT, content)
    with pytest.raises(ms.MarkschemeError) as refusal:
        workspace.kernel().agent("support")
    assert refusal.value.code == ms.INVALID_ARGUMENT
    assert sorted((p.file, p.line) for p in refusal.value.problems) == [(AGENT, n) for n in lines]


def test_a_broken_skill_names_its_own_file(workspace):
    workspace.write(AGENT, "---\nskills: tone\n---\n")
    workspace.write(".agents/skills/tone/SKILL.md", "---\nname: tone\n")
    with pytest.raises(ms.MarkschemeError, match=r"skills/tone/SKILL\.md:1"):
        workspace.kernel().agent("support")


def test_two_files_with_one_name_are_refused(workspace):
    for file in ("one", "two"):
        workspace.write(f".agents/agents/{file}.md", "---\nname: same\n---\n")
    with pytest.raises(ms.MarkschemeError, match=r"two\.md has the same name"):
        workspace.kernel().agent("same")


def test_the_runner_refuses_a_misspelt_option(workspace):
    workspace.write(AGENT, "---\ntemprature: 0\n---\n")
    kernel = workspace.kernel()
    with pytest.raises(ms.MarkschemeError, match="Did you mean 'temperature'"):
        kernel.runner(kernel.agent("support"))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_keys_have_lines_and_a_body_has_json_types(workspace, end):
    lines = ["\ufeff", "--- ", "body: [0.70, TRUE, '1', 007]", "", "command: [1.10, null]"]
    lines += ["runner: other", "---"]
    workspace.write(AGENT, end.join(lines).encode())
    agent = workspace.kernel().agent("support")
    assert agent.options == {"body": [0.7, True, "1", "007"], "command": ["1.10", "null"]}
    assert agent.lines == {"body": 3, "command": 5, "runner": 6}


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ("target: a:b", "Add 'runner: python'."),
        ("command: [cat]", "Add 'runner: command'."),
        ("url: x", "Add 'runner: http'."),
        ("modle: a/b", "Did you mean 'model'?"),
        ("timeout: 5\nrunner: python\ntarget: a:b", "Did you mean 'timeout_seconds'?"),
    ],
)
def test_a_stray_key_gets_its_remedy(workspace, keys, hint):
    workspace.write(AGENT, f"---\n{keys}\n---\n")
    with pytest.raises(ms.MarkschemeError) as refusal:
        workspace.kernel().agent("support")
    assert [(problem.line, problem.hint) for problem in refusal.value.problems] == [(2, hint)]
