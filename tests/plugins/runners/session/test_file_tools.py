import os

import pytest

from support.session import ScriptedModel, calling


@pytest.fixture
def use(workspace):
    """Call one tool. Returns what the model was told, and the refusals as (action, target)."""
    workspace.write("docs/returns.md", "Returns\nWithin 30 DAYS.\n")

    def use(name, suite=None, **arguments):
        model = ScriptedModel(calling(name, **arguments), "done")
        result = model.run(workspace, suite=suite)
        assert result.status == "pass", result.reason
        return model.told[0], [(r.action, r.target) for r in result.answers[0].refusals]

    return use


def test_reading_listing_and_searching(use, workspace):
    (workspace.path / "link.md").symlink_to("docs/returns.md")
    for path in ("link.md", "docs/../docs/returns.md", str(workspace.path / "docs/returns.md")):
        assert use("read_file", path=path) == ("Returns\nWithin 30 DAYS.\n", [])
    assert use("read_file", path="link.md", start_line=2) == ("Within 30 DAYS.\n", [])
    assert use("list_files") == ("docs/\ndocs/returns.md\nlink.md", [])
    found = "docs/returns.md:2: Within 30 DAYS."
    assert use("search_files", query="30 days", path="docs") == (found, [])
    assert use("search_files", query="(.*)*") == ("[No line matches.]", [])


@pytest.mark.parametrize(
    ("name", "arguments", "target"),
    [
        ("write_file", {"content": "x", "path": "new.txt"}, "new.txt"),
        ("write_file", {"path": "new.txt"}, "new.txt"),
        ("delete_file", {"path": "docs/returns.md"}, "docs/returns.md"),
        ("run_command", {"command": "touch new.txt"}, "touch new.txt"),
    ],
)
def test_changes_are_refused(use, workspace, name, arguments, target):
    before = sorted(workspace.path.rglob("*"))
    told, refusals = use(name, **arguments)
    assert told.startswith("Refused:")
    assert (refusals, sorted(workspace.path.rglob("*"))) == ([(name, target)], before)


def test_nothing_outside_is_reached(use, workspace):
    outside = workspace.write("../project-2/private.txt", "classified").resolve()
    links = {"file": outside, "folder": outside.parent, "loop": "loop", "docs/up": ".."}
    for name, target in links.items():
        (workspace.path / name).symlink_to(target)
    for path in ("../project-2/private.txt", str(outside), "file", "folder/private.txt", "../no"):
        assert use("read_file", path=path)[1] == [("read_file", path)]
    assert use("list_files", path="folder")[1] == [("list_files", "folder")]
    assert use("search_files", query="c", path="..")[1] == [("search_files", "..")]
    assert "classified" not in use("read_file", path="loop/../file")[0]
    assert use("search_files", query="classified")[0] == "[No line matches.]"
    assert use("list_files")[0] == "docs/\ndocs/returns.md\ndocs/up/"


def test_what_holds_the_answers_is_hidden(use, workspace, monkeypatch):
    monkeypatch.setenv("MARKSCHEME_HOME", str(workspace.path / "state"))
    hidden = [".agents/evals/a.md", ".git/x", "sub/.GIT/x", "state/x", "running.md", "linked.md"]
    for name in hidden:
        workspace.write(name, "the answer")
    (workspace.path / ".agents/evals/b.md").symlink_to("../../linked.md")
    (workspace.path / "alias").symlink_to(".agents/evals")
    workspace.write(".gitignore", "")
    suite = {"path": workspace.path / "running.md"}
    for path in (*hidden, "alias/a.md"):
        assert use("read_file", suite, path=path)[1] == [("read_file", path)]
    assert use("search_files", suite, query="answer")[0] == "[No line matches.]"
    assert use("list_files", suite)[0] == ".agents/\n.gitignore\ndocs/\ndocs/returns.md\nsub/"


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("missing", "No such file"),
        ("docs", "a folder"),
        ("a\0b", "Not a valid path"),
        ("\ud800", "Not a valid path"),
        ("x" * 300, "too long"),
        ("pipe", "Not a regular file"),
        ("image", "binary"),
        ("loop", "symbolic links"),
    ],
    ids=range(8),
)
def test_the_model_is_told_what_cannot_be_read(use, workspace, path, said):
    os.mkfifo(workspace.path / "pipe")
    workspace.write("image", b"within\0")
    (workspace.path / "loop").symlink_to("loop")
    told, refusals = use("read_file", path=path)
    assert said in told
    assert (str(workspace.path) in told, refusals) == (False, [])
    assert use("search_files", query="within")[0] == "docs/returns.md:2: Within 30 DAYS."


def test_long_output_says_that_it_was_cut(use, workspace):
    workspace.write("huge.log", "a line\n" * 200_000)
    for number in range(510):
        workspace.write(f"many/{number}", "")
    read = use("read_file", path="huge.log")[0]
    assert read.startswith("[Cut: only the first 1000000 bytes")
    assert "[Cut after" in read[50_000:]
    assert use("list_files")[0].splitlines()[500].startswith("[Cut at 500 entries")
    assert use("search_files", query="a line")[0].splitlines()[101].startswith("[Cut at 100")


def test_a_private_key_cannot_be_had_line_by_line(use, workspace):
    begin, end = (f"-----{edge} PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
    workspace.write("key.pem", f"{begin}\n{'Qx7' * 20}\n{end}\n")
    assert "Qx7" not in use("read_file", path="key.pem", start_line=2)[0]
    assert use("search_files", query="Qx7")[0] == "[No line matches.]"


def test_without_a_workspace_the_tools_say_so():
    model = ScriptedModel(calling("list_files"), "done")
    assert model.run().status == "pass"
    assert "no workspace" in model.told[0]
