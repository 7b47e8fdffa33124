"""Pasted text and accented names, which every format must treat alike."""

import pytest

import markscheme as ms
from markscheme_plugins.authoring import editing
from markscheme_plugins.authoring.rubric import record_review

MARKED_NAMES = ["cafe\u0301", "हिन्दी", "ที่นี่"]


def problems(workspace, suffix, text):
    workspace.write(f".agents/evals/s.{suffix}", text.encode())
    return workspace.kernel().suite("s").problems


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("csv", "prompt,expected\np,e\n"),
        ("tsv", "prompt\texpected\np\te\n"),
        ("jsonl", '{"prompt": "p", "expected": "e"}\n'),
    ],
)
def test_a_fence_around_a_dataset_is_named_once(workspace, suffix, content):
    [problem] = problems(workspace, suffix, f"Here it is:\n\n```{suffix}\n{content}```\n")
    assert (problem.line, "Markdown code fence" in problem.message) == (3, True)


def test_a_fence_inside_a_cell_is_text(workspace):
    assert not problems(workspace, "csv", 'prompt,expected\np,"See:\n```\nx\n```"\n')


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("yaml", "# A suite.\ndescription:\xa0x\ncases: []\n"),
        ("json", '{\n"cases":\xa0[]}'),
        ("jsonl", '{"prompt": "p"}\n{"prompt":\xa0"q"}\n'),
        ("md", "---\ndescription:\xa0x\nnear: judge\n---\n| ID | Prompt | Output |\n|-|-|-|\n"),
    ],
)
def test_a_no_break_space_that_breaks_the_syntax_is_named(workspace, suffix, text):
    assert "Line 2 has a no-break space" in problems(workspace, suffix, text)[0].hint


def test_a_harmless_no_break_space_does_not_hide_the_usual_hint(workspace):
    [problem] = problems(workspace, "json", '{"description": "Prix\xa0: 5", "cases": [],}')
    assert "no comma after the last item" in problem.hint


@pytest.mark.parametrize("name", MARKED_NAMES)
def test_a_name_may_hold_combining_marks(workspace, name):
    kernel = workspace.kernel(config={"guardrails": [{"name": name, "pattern": "x"}]})
    kernel.save(ms.Suite(name, [ms.Case("a", "p", expected="p", checks=[ms.Check("exact")])]))
    result = kernel.run(name, agents=[lambda prompt: "x"]).results[0]
    assert result.answer == f"[blocked: guardrail '{name}']"
    editing.save_agent(kernel, name, {})
    assert kernel.agent(name).name == name
    marks = dict.fromkeys(["correctness", "edge-cases", "ac-coverage", name], "pass")
    record_review(kernel, story := workspace.write("story.md", "# Story 1.1\n"), marks)
    assert f"{name} PASS" in story.read_text(encoding="utf-8")
