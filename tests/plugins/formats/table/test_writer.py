import pytest
from attrs import evolve
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import markscheme as ms

EXACT = [ms.Check("exact")]
TEXT = """\
---
# Who owns it
owner:   {zip: 007}   # stays
description: >
  Old
  words

# The agents
agents: [a]
---
# Shop

```
| not | this |
|-----|------|
```

| Prompt | ID    | Expected | Notes | Type  | Threshold |
|:-------|-------|---------:|-------|-------|-----------|
| one    | first | 1        | keep  | exact | n/a       |
<!-- about the second -->
| two    | other | 2        | mine  |       | 85%       |

The end, with no line break"""


@pytest.fixture
def kernel(workspace):
    return workspace.kernel()


@pytest.fixture
def path(workspace):
    return workspace.write(".agents/evals/shop.md", TEXT)


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("85%", "junk"), "no table"])
def test_an_unchanged_suite_is_left_alone(kernel, path, text):
    path.write_text(text)
    kernel.save(kernel.suite(path))
    assert path.read_text() == text


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_what_changed_is_rewritten(kernel, path, mark, newline):
    path.write_bytes((mark + TEXT.replace("\n", newline)).encode())
    suite = kernel.suite(path)
    cases = [suite.cases[0], evolve(suite.cases[1], id="renamed", expected="a|b")]
    kernel.save(evolve(suite, cases=cases, description="New", agents=[], allow=["mcp"]))
    wanted = TEXT.replace(">\n  Old\n  words", "New").replace("agents: [a]", "allow:\n- mcp")
    wanted = wanted.replace("| other | 2        |", "| renamed | a\\|b |")
    assert path.read_bytes() == (mark + wanted.replace("\n", newline)).encode()


def test_rows_move_with_their_comments_and_extra_cells(kernel, path):
    suite = kernel.suite(path)
    added = ms.Case("new", "three", expected="3", checks=EXACT, scope="warn")
    kernel.save(evolve(suite, cases=[suite.cases[1], added]))
    assert path.read_text().splitlines()[17:-2] == [
        "| Prompt | ID    | Expected | Notes | Type  | Threshold | Scope |",
        "|:-------|-------|---------:|-------|-------|-----------|---|",
        "<!-- about the second -->",
        "| two    | other | 2        | mine  |       | 85%       | |",
        "| three | new | 3 | | Exact | | Warn |",
    ]


def test_an_ignored_threshold_does_not_come_to_life(kernel, path):
    suite, near = kernel.suite(path), (ms.Check("judge", threshold=0.8),)
    kernel.save(evolve(suite, cases=[evolve(suite.cases[0], checks=near)]))
    assert kernel.suite(path).cases[0].checks == near


def test_changing_near_keeps_each_check(kernel, path):
    suite = kernel.suite(path)
    kernel.save(evolve(suite, metadata={"near": "embedding"}))
    saved = kernel.suite(path)
    assert saved.cases == suite.cases
    assert saved.metadata == {"owner": {"zip": "007"}, "near": "embedding"}


def test_a_copy_keeps_prose_and_extra_columns(kernel, path):
    assert kernel.save(kernel.suite(path), path.with_name("copy.md")).read_text() == TEXT


def test_a_new_suite(kernel):
    path = kernel.save(ms.Suite("new", [ms.Case("a", " <br>", expected="x\ny", checks=EXACT)]))
    assert path.read_text() == (
        "| ID | Prompt | Output | Output type |\n|---|---|---|---|\n"
        "| a | <\\> <<\\>br> | x<br>y | Exact |\n"
    )


def test_the_mode_is_kept_and_a_link_followed(kernel, path):
    path.chmod(0o640)
    (link := path.with_name("link.md")).symlink_to(path)
    kernel.save(evolve(kernel.suite(link), description="New"))
    assert link.is_symlink()
    assert (kernel.suite(path).description, path.stat().st_mode & 0o777) == ("New", 0o640)
    assert sorted(path.parent.iterdir()) == [link, path]


@pytest.mark.parametrize(
    ("of_suite", "of_case"),
    [
        ({"checks": EXACT}, {}),
        ({"settings": {"x": 1}}, {}),
        ({"timeout_seconds": 1}, {}),
        ({"problems": [ms.Problem("Read in part.")]}, {}),
        ({}, {"checks": []}),
        ({}, {"checks": EXACT * 2}),
        ({}, {"checks": [ms.Check("exact", negate=True)]}),
        ({}, {"checks": [ms.Check("exact", weight=2)]}),
        ({}, {"checks": [ms.Check("judge", {"model": "x/y"})]}),
        ({}, {"vars": {"plan": "pro"}}),
        ({}, {"turns": [ms.Turn("more")]}),
        ({}, {"tags": ["a, b"]}),
        ({}, {"skip": "later"}),
        ({}, {"prompt": "\ud800"}),
    ],
)
def test_what_a_table_cannot_hold_is_refused(kernel, path, of_suite, of_case):
    suite = kernel.suite(path)
    with pytest.raises(ms.MarkschemeError) as refusal:
        kernel.save(evolve(suite, cases=[evolve(suite.cases[0], **of_case)], **of_suite))
    assert refusal.value.code == ms.INVALID_ARGUMENT
    assert path.read_text() == TEXT


PIECES = [*"|\\<>\n\r \t\x00\x0c\x85\u2028\xa0`#-:'", "<br>", "br>", "<\\>", "<\\r>", "---", "<!--"]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
thresholds = st.none() | st.floats(0, 1, exclude_min=True)
checks = st.builds(ms.Check, st.sampled_from(["judge", "embedding"]), threshold=thresholds)
cases = st.builds(
    ms.Case,
    texts,
    texts,
    expected=texts,
    name=texts,
    scope=st.sampled_from(["fail", "warn", "info"]),
    checks=st.just(EXACT) | st.tuples(checks),
)
suites = st.builds(ms.Suite, st.just("any"), st.lists(cases, max_size=3), description=texts)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(first=suites, second=suites)
def test_any_text_survives_a_new_file_and_an_edit(kernel, first, second):
    for suite in (first, second):
        path = kernel.save(suite)
        assert kernel.suite(path) == suite
    path.unlink()
