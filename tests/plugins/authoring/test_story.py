import pytest

import markscheme as ms
from markscheme_plugins.authoring._story import read_story

CRITERIA = "## Acceptance Criteria\n1. It works.\n"


@pytest.fixture
def read(workspace):
    return lambda text: read_story(workspace.write("story.md", text.encode()), workspace.kernel())


@pytest.mark.parametrize(
    ("top", "number", "title"),
    [
        ("---\nepic: 3\nstory: 2\n---\n# Basket", "3.2", "Basket"),
        ("---\nEpic: 03\nStory: 3.2\ntitle: Basket\n---", "3.2", "Basket"),
        ("---\nstory: 3.10\n---", "3.10", ""),
        ("---\nstory: 3-2-empty-basket\n---", "3.2", ""),
        ("## STORY 3.10 — Basket", "3.10", "Basket"),
        ("```\n# Story 1.1\n```\n# Story 3.2: Basket\n## Story 3.1 notes", "3.2", "Basket"),
    ],
)
def test_the_number_and_title(read, top, number, title):
    story = read(f"{top}\n{CRITERIA}")
    assert (story.id, story.epic, story.title) == (number, "3", title)


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("Intro.\n\n1. a\n   1. b\n   - c\n3) d\n---", {"AC1": "a\n1. b\n- c", "AC3": "d"}),
        ("1. a\n- b\n1. c", {"AC1": "a\n- b", "AC2": "c"}),
        ("- [ ] a\n  - [ ] b\n- [x] c", {"AC1": "a\n- [ ] b", "AC2": "c"}),
        ("- [ ] **AC2:** a\n- [ ] **AC-5: b** c", {"AC2": "a", "AC5": "b c"}),
        ("AC1: a\n1. b\nAC2: c\n---", {"AC1": "a\n1. b", "AC2": "c"}),
        ("### AC1: a\n\nGiven b\n\n### AC2\nc", {"AC1": "a\nGiven b", "AC2": "c"}),
        (
            "Given a\nThen b\n\nGiven c\n\nThen d",
            {"AC1": "Given a\nThen b", "AC2": "Given c\nThen d"},
        ),
        ("- Given a\n- Then b\n- Given c", {"AC1": "Given a\n- Then b", "AC2": "Given c"}),
        ("### Web\n1. a\n### API\n1. b", {"AC1": "a", "AC2": "b"}),
        ("1. a\n```\n# b\n2. c\n```\n<!--\n3. d\n-->", {"AC1": "a\n```\n# b\n2. c\n```"}),
        ("| ID | What |\n|---|---|\n| AC1 | a |\n| AC2 | b |", {"AC1": "a", "AC2": "b"}),
        ("1. Accounts open\n2. AC power is on", {"AC1": "Accounts open", "AC2": "AC power is on"}),
    ],
)
def test_criteria_however_they_are_marked_and_saved(read, section, expected):
    text = f"# Story 3.2\n## acceptance CRITERIA:\n{section}\n## Tasks\n- [ ] no\n"
    story = read(text)
    assert {criterion.label: criterion.text for criterion in story.criteria} == expected
    assert read("\ufeff" + text.replace("\n", "\r\n")) == story


@pytest.mark.parametrize(
    "contract",
    [
        "### Inputs\n- x\n### Invariants\n- a\n- b\n### Edge Cases\n1. c",
        "**Invariants:**\n- a\n- b\n\n**Edge cases**\n\nc\n\n**Out of scope:**\n- x",
        "- Invariants:\n  - a\n  - b\n- Edge cases:\n  - c",
        "- **Invariant:** a\n- **Invariant:** b\n- **Edge case:** c\n- **Inputs:** x",
        "- a\n- b\n\nEdge cases:\n\n| Input |\n|---|\n| c |",
    ],
)
def test_the_behavior_contract(read, contract):
    story = read(f"# Story 3.2\n{CRITERIA}## Behavior Contract\n{contract}\n## Tasks\n- x\n")
    assert (story.invariants, story.edge_cases) == (("a", "b"), ("c",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CRITERIA, "'# Story 3.2'"),
        (f"---\nepic: ../x\n---\n{CRITERIA}", "'epic: 3'"),
        (f"---\nstory: 3.1\n---\n# Story 3.10\n{CRITERIA}", "1, 10"),
        (f"# Story 3.2\n~~~\n{CRITERIA}~~~", "'## Acceptance Criteria'"),
        ("# Story 3.2\n## Acceptance Criteria\nTo come.", "lists nothing"),
        ("# Story 3.2\n## Acceptance Criteria\nAC1: a\nAC1: b", "Two criteria are AC1"),
    ],
)
def test_a_problem_says_what_to_add(read, text, words):
    with pytest.raises(ms.MarkschemeError) as raised:
        read(text)
    [problem] = raised.value.problems
    assert problem.file == "story.md"
    assert words in str(problem)


def test_a_caption_below_the_edge_cases_heading_is_one_of_them(read):
    contract = "### Edge cases\n- **Empty:**\n  - a\n#### Large\n- b\n### Inputs\n- x"
    story = read(f"# Story 3.2\n{CRITERIA}## Behavior Contract\n{contract}")
    assert story.edge_cases == ("**Empty:**\n- a", "b")


@pytest.mark.parametrize(
    "label",
    [
        "**Acceptance Criteria:**",
        "**Acceptance criteria**:",
        "__Acceptance Criteria__",
        "Acceptance Criteria:",
    ],
)
@pytest.mark.parametrize("points", ["1. a\n2. b", "\n**AC1:** a\n\n**AC2:** b"])
@pytest.mark.parametrize("after", ["", "**Tasks:**\n- [ ] no", "## Tasks\n- [ ] no"])
def test_a_label_serves_as_the_criterias_heading(read, label, points, after):
    story = read(f"# Story 3.2\n```\n{label}\n1. no\n```\n{label}\n{points}\n\n{after}")
    assert [(one.label, one.text) for one in story.criteria] == [("AC1", "a"), ("AC2", "b")]


def test_a_label_serves_as_the_contracts_heading(read):
    story = read(f"# Story 3.2\n{CRITERIA}\n**Behavior Contract**\n\n**Invariants:**\n- a")
    assert ([one.text for one in story.criteria], story.invariants) == (["It works."], ("a",))
