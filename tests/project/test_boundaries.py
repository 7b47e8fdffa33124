"""What import-linter can't see: private names, and the kernel's short list of libraries."""

import ast
import functools
import re
import sys

from support.workspace import ROOT


@functools.cache
def trees(folder):
    paths = (ROOT / folder).rglob("*.py")
    return {path.relative_to(ROOT): ast.parse(path.read_text()) for path in paths}


def nodes(folder):
    return ((path, node) for path, tree in trees(folder).items() for node in ast.walk(tree))


def imported(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def test_the_kernel_imports_only_the_standard_library_pluggy_attrs_and_cattrs():
    packages = {name.split(".")[0] for _, node in nodes("kernel") for name in imported(node)}
    assert packages - sys.stdlib_module_names == {"pluggy", "attrs", "cattrs"}


def test_built_in_plugins_use_only_the_kernels_public_names():
    private = []
    for path, node in nodes("plugins"):
        private += [(path, name) for name in imported(node) if name.startswith("markscheme._")]
        if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            owner = ast.unparse(node.value).rpartition(".")[2].lstrip("_")
            if owner in ("ms", "kernel", "context"):
                private.append((path, ast.unparse(node)))
    assert private == []


def test_only_the_formats_use_their_private_modules():
    private = [
        (path, node.module)
        for path, node in nodes("plugins")
        if isinstance(node, ast.ImportFrom) and re.search(r"\bformats\b.*\._", node.module or "")
    ]
    assert private == []
