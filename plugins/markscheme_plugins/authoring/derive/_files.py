"""Listing a project's own files, without running anything: not even git."""

import os
from collections import deque
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import attrs

_MOST_ENTRIES = 100_000
_MOST_BYTES = 1_000_000
_VENDORED = frozenset(
    {"node_modules", "bower_components", "vendor", "vendored", "third_party", "site-packages"}
    | {"Pods", "Carthage", "DerivedData", "__pycache__"}
)
# Deeper down, these may be the names of the project's own packages.
_BUILT = frozenset({"build", "dist", "target", "venv"})
_BUNDLES = (".xcodeproj", ".xcworkspace")


@attrs.frozen
class Files:
    """Paths from the root, shallowest first. An Xcode bundle is listed as if it were a file."""

    root: Path
    paths: Sequence[str]
    complete: bool

    def read(self, path: str) -> str:
        return _start_of(self.root / path)


@attrs.frozen
class _Ignored:
    """A line of the `.gitignore` in the folder `base`."""

    base: str
    pattern: str

    def matches(self, path: str, is_folder: bool) -> bool:
        pattern = self.pattern.removeprefix("!")
        if pattern.endswith("/") and not is_folder:
            return False
        if "/" not in (pattern := pattern.rstrip("/")):
            return fnmatchcase(path.rpartition("/")[2], pattern)
        return _glob(path.removeprefix(self.base).split("/"), pattern.lstrip("/").split("/"))


def list_files(root: Path) -> Files:
    paths: list[str] = []
    seen = 0
    waiting: deque[tuple[str, list[_Ignored]]] = deque([("", [])])
    while waiting and seen < _MOST_ENTRIES:
        base, rules = waiting.popleft()
        entries = _entries(root / base)
        seen += len(entries)
        if base and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            continue
        lines = map(str.rstrip, _start_of(root / base / ".gitignore").splitlines())
        rules = [*rules, *(_Ignored(base, line) for line in lines if line and line[0] != "#")]
        for entry in entries:
            path, is_folder = base + entry.name, entry.is_dir(follow_symlinks=False)
            if entry.name.startswith(".") or _is_ignored(path, is_folder, rules):
                continue
            if not is_folder or path.endswith(_BUNDLES):
                paths.append(path)
            elif entry.name not in _VENDORED and path not in _BUILT:
                waiting.append((f"{path}/", rules))
    return Files(root, paths, complete=not waiting)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _start_of(path: Path) -> str:
    try:
        if not path.is_file():  # a pipe may never end
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_BYTES)
    except OSError:
        return ""


def _is_ignored(path: str, is_folder: bool, rules: Sequence[_Ignored]) -> bool:
    last = next((rule for rule in reversed(rules) if rule.matches(path, is_folder)), None)
    return last is not None and not last.pattern.startswith("!")


def _glob(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    if not parts or not patterns:
        return not parts and not patterns
    if patterns[0] == "**":
        rest = patterns[1:]
        return not rest or any(_glob(parts[skip:], rest) for skip in range(len(parts)))
    return fnmatchcase(parts[0], patterns[0]) and _glob(parts[1:], patterns[1:])
