"""Pinning the code in a workspace, as it is on disk."""

from pathlib import Path

import markscheme as ms

from .._plumbing.code import code_hashes, git
from .values import Pin


def pin_code(kernel: ms.Kernel, entry_point: str) -> Pin:
    """Pin the content, so that committing it, or a commit of something else, changes nothing.

    `entry_point` is the runner's own hash, which covers a script that git ignores.
    """
    root = kernel.workspace or Path.cwd()
    (hashes, changed), data = code_hashes(kernel), _linked_data(kernel)
    counted = {name: found for name, found in hashes.items() if name not in data}
    staged = git(root, "diff", "--cached", "--name-only", "--relative", "-z")
    commit = "".join(git(root, "rev-parse", "--verify", "--quiet", "HEAD")).strip()
    return Pin(
        code=ms.fingerprint(entry_point, {name: found for name, found in counted.items() if found}),
        commit=commit or None,
        uncommitted=bool(commit) and not counted.keys().isdisjoint([*changed, *staged]),
    )


def git_user(root: Path | None) -> str:
    return "".join(git(root, "config", "user.name")).strip()


def _linked_data(kernel: ms.Kernel) -> set[str]:
    linked = (kernel.suite(name).metadata.get("cases_file") for name in kernel.suite_names())
    return {kernel.relative(Path(str(path))) for path in linked if path}
