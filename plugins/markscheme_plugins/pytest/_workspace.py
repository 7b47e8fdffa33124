"""Which workspace a pytest session is about."""

import os
from pathlib import Path

import pytest

SUITES = Path(".agents", "evals")


def find_workspace(config: pytest.Config) -> Path:
    """Return the configured one, else the nearest from where pytest started up to its rootdir."""
    root, start = config.rootpath, config.invocation_params.dir
    if configured := config.getini("markscheme_workspace"):
        return Path(os.path.normpath(root / configured))
    for folder in (start, *start.parents):
        marked = (folder / "markscheme.toml").is_file() or (folder / SUITES).is_dir()
        if marked and folder.is_relative_to(root):
            return folder
    return root
