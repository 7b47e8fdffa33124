import csv
import json

import pytest

import markscheme as ms
from markscheme_plugins.analysis.calibrate import calibrate, export_answers

KERNEL = ms.Kernel()
SUFFIXES = [".jsonl", ".csv", ".tsv"]
FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1"]
TEXTS = [
    *FORMULAS,
    *("", " padded ", "' =1", "'quoted", "-5", "007", "null", 'a "b", c; d\te', "é日本😀\u2028"),
    *("one\ntwo\n", "one\r\ntwo\rthree\n\r", "\x1b[2J\x00", "\ufeffmark"),
]


def run_of(*answers, **options):
    def agent(prompt):
        if (answer := answers[int(prompt.partition(":")[0])]) is None:
            raise ms.AttemptError("agent", "Crashed.", answer=ms.Answer("half"))
        return answer

    cases = [
        ms.Case(f"c{n}", f"{n}:{answer}", expected=f"{answer}!", checks=[ms.Check("exact")])
        for n, answer in enumerate(answers)
    ]
    return KERNEL.run(ms.Suite("s", cases=cases), **{"agents": [agent], **options})


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".jsonl":
            return list(map(json.loads, file))
        return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))


def label_last_row(path):
    blank, filled = (b'""}\n', b"true}\n") if path.suffix == ".jsonl" else (b"\n", b"yes\n")
    path.write_bytes(path.read_bytes().removesuffix(blank) + filled)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_real_answers_are_written_with_no_label(tmp_path, suffix):
    path = tmp_path / "new" / f"out{suffix}"
    assert export_answers(iter([run_of("a", None, "")]), path) == 2
    assert rows_of(path) == [
        {"id": "c0", "prompt": "0:a", "expected": "a!", "answer": "a", "label": ""},
        {"id": "c2", "prompt": "2:", "expected": "!", "answer": "", "label": ""},
    ]


def test_an_answer_whose_scorer_failed_is_kept(tmp_path):
    class Broken:
        def score(self, case, answer, context):
            raise OSError

        @ms.hookimpl
        def markscheme_scorers(self):
            return {"broken": Broken}

    suite = ms.Suite("s", cases=[ms.Case("a", "hi", checks=[ms.Check("broken")])])
    run = ms.Kernel(plugins=[Broken()]).run(suite, agents=[lambda prompt: "half \ud800"])
    assert run.results[0].status == "error"
    assert export_answers([run], tmp_path / "out.jsonl") == 1
    assert rows_of(tmp_path / "out.jsonl")[0]["answer"] == "half ?"


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("text", TEXTS)
def test_texts_read_back_the_same(tmp_path, suffix, text):
    export_answers([run_of(text)], path := tmp_path / f"out{suffix}")
    label_last_row(path)
    [row] = calibrate(KERNEL, path, "exact").scorers[0].disagreements
    assert (row.id, row.prompt, row.expected, row.answer) == ("c0", f"0:{text}", f"{text}!", text)


def test_no_cell_is_a_formula(tmp_path):
    export_answers([run_of(*FORMULAS)], path := tmp_path / "out.csv")
    assert [row["answer"] for row in rows_of(path)] == [f"' {text}" for text in FORMULAS]


def test_ids_tell_runs_agents_and_attempts_apart(tmp_path):
    runs = [run_of("a", agents=[lambda p: "x", lambda p: "y"], repeat=2), run_of("a")]
    export_answers(runs, path := tmp_path / "out.csv")
    assert len({row["id"] for row in rows_of(path)}) == 5


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_is_replaced_only_until_it_has_a_label(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    assert export_answers([run_of(None)], path) == 0
    export_answers([run_of("a")], path)
    assert export_answers([run_of("b", "c")], path) == 2
    label_last_row(path)
    before = path.read_bytes()
    with pytest.raises(ms.MarkschemeError, match="not replaced"):
        export_answers([run_of("d")], path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", b'{"id": "", "prompt": "p", "expected": "", "answer": "", "label": false}'),
        ("a.jsonl", b'{"id": "", "prompt": "p", "expected": "", "answer": "", "label": yes}'),
        ("a.csv", b"id,prompt,expected,answer,label,notes\na,p,e,x,,unsure"),
        ("a.csv", "id,prompt,expected,answer,label\na,p,e,x,yes".encode("utf-16")),
        ("a.csv", b"prompt,expected\np,e"),
        ("a.txt", b"notes"),
    ],
)
def test_any_other_file_is_left_alone(workspace, name, content):
    path = workspace.write(name, content)
    with pytest.raises(ms.MarkschemeError):
        export_answers([run_of("a")], path)
    assert path.read_bytes() == content
