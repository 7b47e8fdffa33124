import pytest

from support.workspace import ROOT, Workspace


@pytest.mark.models
def test_the_support_example_passes_on_local_models_with_no_key():
    run = Workspace(ROOT / "docs/examples/support").json("eval", timeout=900)
    assert run["status"] == "passed", run
    assert (len(run["results"]), run["cost"]) == (6, 0)
