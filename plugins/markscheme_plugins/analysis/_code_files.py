"""The workspace's files that an agent or a plugin runs, told without running any of them.

Files that don't exist are named too, since one of them may have been deleted.
"""

import ast
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import markscheme as ms


def agent_code(agent: ms.Agent, root: Path) -> list[Path]:
    """Return a Python agent's module, or the files that a command names, with their imports."""
    modules, files = [], []
    if agent.runner == "python":
        modules = [str(agent.options.get("target", "")).partition(":")[0].strip()]
    elif agent.runner == "command":
        command = agent.options.get("command", [])
        given = map(str, command if isinstance(command, list | tuple) else [command])
        # Splitting finds the files in `sh -c '…'` and in `--config=FILE` too.
        words = [word for text in given for word in (text, *text.replace("=", " ").split())]
        words = [word for word, _same in itertools.groupby(words) if "\0" not in word]
        files = [root / word for word in words if not os.path.isdir(root / word)]
        modules = [f"{name}.__main__" for flag, name in itertools.pairwise(words) if flag == "-m"]
    files += [file for module in modules for file in _module_files(module, (root, root / "src"))]
    return with_imports(files, root)


def with_imports(files: Iterable[Path], root: Path) -> list[Path]:
    """Return these files, and the workspace's Python files that they import, however deeply."""
    waiting = list(files)
    found: dict[Path, None] = {}
    for file in waiting:
        if (path := Path(os.path.abspath(file))) not in found:
            found[path] = None
            if path.suffix == ".py" and os.path.isfile(path):
                waiting += _imported(path, root)
    return list(found)


def _imported(path: Path, root: Path) -> Iterator[Path]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):  # running it will say why
        return
    usual = (root, root / "src", path.parent)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _module_files(alias.name, usual)
        elif isinstance(node, ast.ImportFrom):
            bases = path.parents[node.level - 1 : node.level] if node.level else usual
            yield from (base / "__init__.py" for base in bases if node.level)
            for alias in node.names:
                yield from _module_files(f"{node.module or ''}.{alias.name}", bases)


def _module_files(dotted: str, bases: Sequence[Path]) -> Iterator[Path]:
    for folder in bases:
        for part in filter(None, dotted.split(".")):
            yield folder / f"{part}.py"
            folder /= part
            yield folder / "__init__.py"
