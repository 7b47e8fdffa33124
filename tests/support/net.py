"""Case files for `markscheme net`."""


def case(case_id, run, expect="exit-0", enabled="true"):
    return f"### EVAL {case_id} — title\nenabled: {enabled}\nrun: {run}\nexpect: {expect}\n\n"


def judge_case(case_id, target, rubric="  - it greets\n  - it is polite"):
    fields = f"type: judge\nenabled: true\ntarget: {target}\nrubric: |\n{rubric}"
    return f"### EVAL {case_id} — title\n{fields}\n\n"


def write_cases(workspace, *cases, name="epic-1"):
    return workspace.write(f"docs/evals/{name}.md", "".join(cases).encode())
