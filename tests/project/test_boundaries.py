"""What import-linter can't see: private names, and the kernel's short list of libraries."""

import ast
import sys

from support.workspace import ROOT


def nodes(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            yield path.relative_to(ROOT), node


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
