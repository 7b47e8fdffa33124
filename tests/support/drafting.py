"""A workspace with one agent, and replies for a drafting model."""

import json

AGENT = "---\ndescription: Answers about returns.\n---\nReturns are free for 30 days.\n"
TABLE = """\
---
agents: [support]
owner: Sales
---
Prose above.

| ID | Name | Prompt | Expected | Type |
|---|---|---|---|---|
| Window | The window | How long do I have?   | 30 days. | Exact |

Prose below.
"""


def proposal(number, **fields):
    texts = {"prompt": f"Question {number}?", "expected": f"Answer {number}."}
    return {"id": f"case-{number}", "name": f"Case {number}", **texts, **fields}


def reply(*proposals):
    """The model's text. By default it holds five good cases."""
    return json.dumps({"cases": list(proposals or map(proposal, range(5)))})


def with_agent(workspace):
    workspace.write(".agents/agents/support.md", AGENT)
    return workspace


def files(workspace):
    return {path: path.read_bytes() for path in workspace.path.rglob("*") if path.is_file()}
