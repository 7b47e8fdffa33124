"""Hashing the code in a workspace, as it is on disk."""

import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import markscheme as ms

# What is not tracked counts only if it looks like code: logs and reports come and go.
_SOURCE_SUFFIXES = frozenset(
    {".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".sh", ".bash", ".rb", ".pl", ".php"}
    | {".go", ".rs", ".java", ".kt", ".cs", ".swift", ".c", ".cc", ".cpp", ".h", ".lua"}
)
# Editing a suite, the configuration or the project's front page is no change to an agent's code.
_NOT_CODE = (".github/", ".gitlab-ci.yml", "docs/evals/", "markscheme.toml")
_OWN_FOLDER = ".agents"
_PROSE = ("readme", "changelog", "license", "licence", "contributing")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__")


def code_hashes(kernel: ms.Kernel) -> tuple[dict[str, str | None], list[str]]:
    """Return each file's hash, or None if it is gone; and the files that git's index lacks."""
    root = kernel.workspace or Path.cwd()
    # Git has the hash of each tracked file that is unchanged, so only the rest are read.
    entries = (line.partition("\t") for line in git(root, "ls-files", "--stage", "-z"))
    hashes: dict[str, str | None] = {name: about.split()[1] for about, _tab, name in entries}
    others = (
        git(root, "ls-files", "--others", "--exclude-standard", "-z") if hashes else _walk(root)
    )
    changed = [*git(root, "ls-files", "--modified", "-z"), *filter(is_source, others)]
    hashes |= {name: file_hash(root / name) for name in changed}
    # A team may commit the home folder, to keep its releases in CI.
    home = kernel.relative(kernel.home.resolve()) + "/"
    counted = {n: found for n, found in hashes.items() if _is_code(n) and not n.startswith(home)}
    return counted, changed


def git(root: Path | None, *arguments: str) -> list[str]:
    """Return git's output, split at NULs; or nothing, without git or outside a repository."""
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    return [os.fsdecode(part) for part in done.stdout.split(b"\0") if part]


def _walk(root: Path) -> Iterator[str]:
    for folder, inner, files in os.walk(root):
        inner[:] = [
            name
            for name in inner
            if (name == _OWN_FOLDER or not name.startswith("."))
            and name not in _SKIPPED_FOLDERS
            and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
        ]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in files)


def file_hash(path: Path) -> str | None:
    """Return the name that git gives this content, or None if the file is gone."""
    try:
        content = os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
    except IsADirectoryError:  # a submodule that has moved or been edited
        return "".join(git(path, "rev-parse", "HEAD") + git(path, "diff", "HEAD"))
    except OSError:
        return None
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def is_source(name: str) -> bool:
    return PurePosixPath(name).suffix in _SOURCE_SUFFIXES


def _is_code(name: str) -> bool:
    path = PurePosixPath(name)
    only_if_source = path.stem.lower() in _PROSE or path.parts[0] == _OWN_FOLDER
    return not name.startswith(_NOT_CODE) and (is_source(name) or not only_if_source)
