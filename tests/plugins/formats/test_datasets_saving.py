"""Saving CSV, TSV and JSONL suites."""

import csv

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markscheme as ms

NEAR = [ms.Check("judge", threshold=0.8)]
NEW = ms.Case("new", "Hi", expected="x", checks=NEAR)


@pytest.fixture
def edit(workspace):
    def edit(suffix, text, change):
        path = workspace.write(f".agents/evals/s.{suffix}", text.encode())
        kernel = workspace.kernel()
        suite = kernel.suite("s")
        kernel.save(attrs.evolve(suite, cases=change(*suite.cases)))
        return path.read_bytes().decode()

    return edit


def test_appending_keeps_every_byte_and_follows_the_files_style(edit):
    text = '\ufeffsep=;\r\nTitle\r\nOutput; Input;Threshold;id\r\n"a" ; b;85%\r\n;;\r\nc;"d\ne";;z'
    new = attrs.evolve(NEW, checks=[ms.Check("judge", threshold=0.9)])
    assert edit("csv", text, lambda *old: [*old, new]) == text + '\r\nx;Hi;"0,9";new\r\n'


@pytest.mark.parametrize(
    ("text", "saved"),
    [
        ("input,output\na,b\n", "input,output,ID,plan\na,b\nHi,x,new,pro\n"),
        ('"input",output,,,\na,b,,,\n', '"input",output,ID,plan,\na,b,,,\nHi,x,new,pro,\n'),
        ("input,output,id,plan\na,b,,,\n", "input,output,id,plan\na,b,,,\nHi,x,new,pro,\n"),
        ("", "ID,Prompt,Expected,plan\nnew,Hi,x,pro\n"),
    ],
)
def test_columns_are_added_without_touching_rows(edit, text, saved):
    new = attrs.evolve(NEW, vars={"plan": "pro"})
    assert edit("csv", text, lambda *old: [*old, new]) == saved


def test_rows_can_change_move_and_go(edit):
    text = "id\tprompt\toutput\tthreshold\na\tp\te\t85%\nb\tq\tf\n\nc\tr\tg"
    saved = edit("tsv", text, lambda a, b, c: [c, attrs.evolve(a, expected="E")])
    assert saved == "id\tprompt\toutput\tthreshold\n\nc\tr\tg\na\tp\tE\t85%\n"


def test_a_reworded_case_keeps_its_id(edit):
    saved = edit("csv", "prompt,output\nold,x\n", lambda case: [attrs.evolve(case, prompt="new")])
    assert saved.startswith("prompt,output,ID\nnew,x,old-")


def test_a_numbered_id_is_written_down_only_when_it_would_shift(edit):
    text = "id,prompt,output\n,hi,a\n,hi,b\n"
    assert edit("csv", text, lambda *old: [*old, NEW]) == text + "new,Hi,x\n"
    assert edit("csv", text, lambda first, second: [second]).endswith("-2,hi,b\n")


def test_jsonl_keeps_its_keys_and_spellings(edit):
    kept = '{"Input":"a",  "output":1.10,"plan":"pro"}\r\n\r\n'
    new = attrs.evolve(NEW, prompt="a\u2028", vars={"plan": "free", "n": [1]})
    saved = edit(
        "jsonl",
        kept + '{"input":"b","output":{"x":2.50}}',
        lambda a, b: [a, attrs.evolve(b, tags=["t"]), new],
    )
    assert saved == kept + (
        '{"input": "b", "output": {"x": 2.50}, "tags": ["t"]}\r\n'
        '{"id": "new", "Input": "a\\u2028", "output": "x", "plan": "free", "vars": {"n": [1]}}\r\n'
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl"])
def test_any_text_reads_back_and_no_cell_is_a_formula(tmp_path, suffix):
    kernel, path = ms.Kernel(), tmp_path / f"s.{suffix}"
    pieces = st.sampled_from([*"=+-@' \t\n\",;a1\u2028", "' ", "<br>"])
    text = st.lists(pieces, max_size=5).map("".join)

    @given(text, text, text)
    def check(prompt, expected, value):
        path.unlink(missing_ok=True)
        case = ms.Case("=a", prompt, expected=expected, checks=NEAR, vars={"@v": value})
        kernel.save(ms.Suite("s", [case]), path)
        assert kernel.suite(path).cases == (case,)
        if suffix != "jsonl":
            with path.open(encoding="utf-8", newline="") as file:
                rows = list(csv.reader(file, delimiter="," if suffix == "csv" else "\t"))
            for cell in (*rows[0], *rows[1]):
                assert not cell.lstrip().startswith(tuple("=+-@")) or float(cell.replace(",", "."))

    check()


@pytest.mark.parametrize(
    ("suite", "field"),
    [
        (ms.Suite("s", [NEW], description="d"), "description"),
        (ms.Suite("s", [NEW], pass_rule=ms.PassRule(min_score=0.5)), "pass_rule"),
        (ms.Suite("s", [NEW, NEW]), "id"),
        (ms.Suite("s", [attrs.evolve(NEW, checks=[])]), "checks"),
        (ms.Suite("s", [attrs.evolve(NEW, checks=[ms.Check("exact", negate=True)])]), "checks"),
        (ms.Suite("s", [attrs.evolve(NEW, turns=[ms.Turn("more")])]), "turns"),
        (ms.Suite("s", [attrs.evolve(NEW, vars={"n": 3})]), "vars"),
        (ms.Suite("s", [attrs.evolve(NEW, vars={"name": "Bo"})]), "name"),
        (ms.Suite("s", [attrs.evolve(NEW, tags=["a,b"])]), "tags"),
        (ms.Suite("s", [attrs.evolve(NEW, prompt="a\rb")]), "prompt"),
    ],
)
def test_what_a_csv_cannot_hold_is_refused(workspace, suite, field):
    path = workspace.write("s.csv", "prompt,expected\na,b\n")
    with pytest.raises(ms.MarkschemeError) as refusal:
        workspace.kernel().save(suite, path)
    assert refusal.value.problems[0].field == field
    assert path.read_text() == "prompt,expected\na,b\n"
    assert list(workspace.path.iterdir()) == [path]


def test_a_file_that_was_read_in_part_is_not_replaced(workspace):
    path = workspace.write("s.csv", "prompt,expected\na,b,c\n")
    with pytest.raises(ms.MarkschemeError, match="3 cells"):
        workspace.kernel().save(ms.Suite("s", [NEW]), path)


def test_a_save_never_takes_a_file_past_a_limit(workspace):
    kernel = workspace.kernel(config={"limits": {"file_bytes": 20}})
    with pytest.raises(ms.MarkschemeError, match=r"limits\.file_bytes"):
        kernel.save(ms.Suite("s", [NEW]), workspace.path / "s.csv")
