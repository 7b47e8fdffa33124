"""What an agent under test must not see: suites, their data, their history and past runs."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

import markscheme as ms

from .own_files import is_own_file

_HISTORIES = (".git", ".hg", ".jj", ".svn")
# At any depth, since a repository can hold other repositories and workspaces.
_NAMES = ("/.agents/evals/", *(f"/{name}/" for name in _HISTORIES))


@attrs.frozen
class Hidden:
    """`paths` are real ones, and need not be under `root`."""

    root: Path
    paths: Sequence[Path]
    _inside: tuple[str, ...]
    _in_workspace: bool

    @classmethod
    def of(cls, root: Path, context: ms.Context, others: Sequence[Path]) -> "Hidden":
        """`root` is the workspace or a copy of it. `others` are the `files_of_suites`."""
        folder = root / ".agents" / "evals"
        paths = [folder, context.kernel.home, *(root / name for name in _HISTORIES), *others]
        if context.suite:
            paths += _files_of(context.suite)
        with suppress(OSError):
            paths += filter(Path.is_symlink, folder.iterdir())
        real = [Path(os.path.realpath(path)) for path in paths]
        inside = tuple(_comparable(path, root) for path in real if path.is_relative_to(root))
        return cls(root, real, inside, root == context.workspace)

    def covers(self, real: Path) -> bool:
        """Whether a path under `root` is hidden."""
        name = _comparable(real, self.root)
        if any(part in name for part in _NAMES) or name.startswith(self._inside):
            return True
        # A copy starts with no reports, so one that is there is the agent's own work.
        return self._in_workspace and is_own_file(real)


def files_of_suites(kernel: ms.Kernel) -> list[Path]:
    """Return the workspace's suites and the datasets that they link. It reads them all."""
    files: list[Path] = []
    for name in kernel.suite_names():
        with suppress(ms.MarkschemeError):
            files += _files_of(kernel.suite(name))
    return files


def _files_of(suite: ms.Suite) -> Iterator[Path]:
    if suite.path:
        yield suite.path
        if linked := suite.metadata.get("cases_file"):
            yield Path(linked)


def _comparable(path: Path, root: Path) -> str:
    """Some file systems take any letter case, and either spelling of an accent, for one name."""
    name = "/".join(["", *path.relative_to(root).parts, ""])
    return unicodedata.normalize("NFC", name).casefold()
