"""Telling that an agent's code has changed."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import markscheme as ms


def first_file_hash(kernel: ms.Kernel, candidates: Iterable[str]) -> str | None:
    """Hash the first of these that is a file in the workspace. What it imports is out of sight."""
    root = kernel.workspace or Path.cwd()
    for candidate in candidates:
        path = Path(os.path.abspath(root / candidate))
        # A link, such as a virtual environment's python, is the interpreter and not the agent.
        if path.is_relative_to(root) and os.path.isfile(path) and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
