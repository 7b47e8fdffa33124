import json

import pytest

from support.scratch import needs_bubblewrap, snapshot
from support.server import completion
from support.workspace import ROOT, Workspace

EXAMPLE = ROOT / "docs/examples/coding"


def coder(request):
    """Makes the change, runs the tests, and repeats what they printed."""
    _system, task, *steps = request.json["messages"]
    change = ("delete_file", {"path": "old_prices.py"})
    if "discount" in task["content"]:
        mended = (EXAMPLE / "shop.py").read_text().replace("* discount", "* (100 - discount)")
        change = ("write_file", {"path": "shop.py", "content": mended})
    calls = [change, ("run_command", {"command": "python -m unittest"})][len(steps) // 2 :]
    if not calls:
        return completion(steps[-1]["content"])
    function = {"name": calls[0][0], "arguments": json.dumps(calls[0][1])}
    call = {"id": f"call-{len(steps)}", "type": "function", "function": function}
    return completion(None, finish="tool_calls", tool_calls=[call])


@needs_bubblewrap
@pytest.mark.parametrize(("model", "status"), [(coder, "pass"), (completion("Done!"), "fail")])
def test_the_coding_example_passes_only_an_agent_that_does_the_work(
    server, monkeypatch, model, status
):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "unused-by-the-server")
    server.script(model)
    before = snapshot(EXAMPLE)
    results = Workspace(EXAMPLE).json("eval")["results"]
    assert [result["status"] for result in results] == [status, status], results
    assert ("Ran 1 test" in results[0]["answer"]) == (status == "pass")
    assert snapshot(EXAMPLE) == before
