"""One set of cases gives the same results in every format."""

import json

import pytest

from support.server import completion

ROWS = [
    {"id": "code", "prompt": "007", "expected": "007", "type": "exact", "tags": "forms"},
    {"id": "version", "prompt": "1.1", "expected": "1.10", "type": "exact", "scope": "warn"},
    {"id": "lines", "prompt": 'a, "b"\nc|é', "expected": 'a, "b"\nc|é', "type": "exact"},
    {"id": "near", "prompt": "no", "expected": "No."},
    {"id": "strict", "prompt": "yes", "expected": "Yes.", "threshold": 0.9},
]
TABLE = r"""
| ID | Prompt | Output | Type | Threshold | Scope | Tags |
|---|---|---|---|---|---|---|
| code | 007 | 007 | Exact | | | forms |
| version | 1.1 | 1.10 | Exact | | Warn | |
| lines | a, "b"<br>c\|é | a, "b"<br>c\|é | Exact | | | |
| near | no | No. | | | | |
| strict | yes | Yes. | Near | 90% | | |
"""
YAML = r"""
pass_rule: {every_case: true, min_score: null}
cases:
  - {id: code, input: 007, expected: 007, tags: [forms], graders: [{type: exact}]}
  - {id: version, input: 1.1, expected: 1.10, scope: warn, graders: [{type: exact}]}
  - {id: lines, input: "a, \"b\"\nc|é", expected: "a, \"b\"\nc|é", graders: [{type: exact}]}
  - {id: near, input: no, expected: No., graders: [{type: judge, threshold: 0.8}]}
  - {id: strict, input: yes, expected: Yes., graders: [{type: judge, threshold: 0.9}]}
"""
CSV = """
id,input,expected,type,threshold,scope,tags
code,007,007,Exact,,,forms
version,1.1,1.10,Exact,,Warn,
lines,"a, ""b""
c|é","a, ""b""
c|é",Exact,,,
near,no,No.,,,,
strict,yes,Yes.,Near,0.9,,
"""


def graded(row):
    case = {key: value for key, value in row.items() if key not in ("type", "threshold", "tags")}
    near = {"type": "judge", "threshold": row.get("threshold", 0.8)}
    grader = {"type": "exact"} if "type" in row else near
    return {**case, "tags": row.get("tags", "").split(), "graders": [grader]}


FILES = {
    "md": TABLE,
    "yaml": YAML,
    "json": json.dumps(
        {"pass_rule": {"every_case": True, "min_score": None}, "cases": list(map(graded, ROWS))}
    ),
    "csv": CSV,
    "tsv": CSV.replace(",", "\t").replace("a\t ", "a, "),
    "jsonl": "\n".join(map(json.dumps, ROWS)),
}


def echo(prompt):
    return prompt


@pytest.fixture
def kernel(workspace, server):
    server.script(completion('{"reason": "close", "score": 0.85}'))
    backends = {"lab": {"kind": "openai", "base_url": server.url}}
    return workspace.kernel(config={"models": {"judge": "lab/judge"}, "backends": backends})


@pytest.mark.parametrize("suffix", FILES)
def test_every_format_gives_the_tables_results_and_fingerprint(workspace, kernel, suffix):
    table = kernel.suite(workspace.write("table.md", TABLE))
    suite = kernel.suite(workspace.write(f"other.{suffix}", FILES[suffix]))
    run = kernel.run(suite, agents=[echo])
    assert run.status == "failed"
    assert [(result.case, result.status, result.score) for result in run.results] == [
        ("code", "pass", 1),
        ("version", "warn", 0),
        ("lines", "pass", 1),
        ("near", "pass", 0.85),
        ("strict", "fail", 0.85),
    ]
    assert suite.cases == table.cases
    assert kernel.fingerprint(suite) == kernel.fingerprint(table)


def test_cases_without_ids_get_the_same_ones_in_every_format(workspace, kernel):
    cases = [{"input": "a\nb", "expected": "x", "vars": {"n": 3, "on": True}}] * 2
    graders = "graders: [{type: exact}]\n"
    files = {
        "a.csv": b"input,expected,n,on\r\n" + b'"a\r\nb",x,3,true\r\n' * 2,
        "b.jsonl": "\n".join(map(json.dumps, cases)),
        "c.json": json.dumps({"graders": [{"type": "exact"}], "cases": cases}),
        "d.yaml": graders + "cases:\n" + '- {input: "a\\nb", vars: {n: 3, on: true}}\n' * 2,
        "e.yaml": graders + "cases: a.csv\n",
    }
    suites = [kernel.suite(workspace.write(name, text)) for name, text in files.items()]
    (ids,) = {tuple(case.id for case in suite.cases) for suite in suites}
    assert ids == (ids[0], f"{ids[0]}-2")
