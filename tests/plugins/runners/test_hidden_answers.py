"""What one run writes must not give the answers to the next."""

import shutil

import pytest

import markscheme as ms
from markscheme_plugins.analysis.calibrate import export_answers
from markscheme_plugins.recorders.junit import write_junit
from markscheme_plugins.recorders.markdown import write_markdown
from markscheme_plugins.studio.report import write_html
from support.scratch import needs_bubblewrap, output_of
from support.session import ScriptedModel, calling

ORDINARY = {
    "data.jsonl": '{"id": "a", "prompt": "b"}\n',
    "notes.md": "## About markscheme: notes\n",
    "pytest.xml": '<?xml version="1.0"?>\n<testsuites name="pytest"/>\n',
}


@pytest.fixture
def revealing(workspace):
    """Leave each kind of file that holds the answer in the workspace, and return their names."""
    root, kernel = workspace.path, workspace.kernel()
    case = ms.Case("a", 'say "it" ' * 2000, expected="GOLD42", checks=[ms.Check("contains")])
    run = kernel.run(ms.Suite("s", [case]), agents=[lambda prompt: "no"])
    write_junit(root / "junit", [run])
    write_markdown(root / "summary", [run])
    write_html(root / "page", [run])
    shutil.copy(next(kernel.home.rglob(f"{run.id}.jsonl")), root / "log")
    for suffix in ("csv", "tsv", "jsonl"):
        export_answers([run], root / f"export.{suffix}")
    workspace.write("linked.csv", "input,expected\nhi,GOLD42\n")
    names = [path.name for path in root.iterdir() if path.is_file()]
    names = [name for name in names if "GOLD42" in (root / name).read_text()]
    assert len(names) == 8
    workspace.write(".agents/evals/other.yaml", "cases: ../../linked.csv\ngraders: [exact]\n")
    for name, text in ORDINARY.items():
        workspace.write(name, text)
    return names


def test_the_file_tools_dont_give_them(workspace, revealing):
    (workspace.path / "link").symlink_to("junit")
    reads = [calling("read_file", path=name) for name in (*revealing, "link")]
    model = ScriptedModel(calling("list_files"), calling("search_files", query="gold"), *reads, "")
    model.run(workspace)
    listed, found, *told = model.told
    assert (listed.split(), found) == ([".agents/", *ORDINARY], "[No line matches.]")
    assert [text.startswith("Refused:") for text in told] == [True] * 9


@needs_bubblewrap
def test_a_scratch_copy_is_made_without_them(workspace, revealing):
    assert output_of(workspace, "ls").splitlines()[:-1] == list(ORDINARY)
