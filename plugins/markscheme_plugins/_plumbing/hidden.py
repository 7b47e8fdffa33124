"""What an agent under test must not see: suites, their data, their history and past runs."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

import markscheme as ms

_HISTORIES = (".git", ".hg", ".jj", ".svn")
# At any depth, since a repository can hold other repositories and workspaces.
_NAMES = ("/.agents/evals/", *(f"/{name}/" for name in _HISTORIES))


@attrs.frozen
class Hidden:
    """`paths` are real ones, and need not be under `root`."""

    root: Path
    paths: Sequence[Path]
    _inside: tuple[str, ...]

    @classmethod
    def of(cls, root: Path, context: ms.Context, others: Iterable[ms.Suite] = ()) -> "Hidden":
        folder = root / ".agents" / "evals"
        paths = [folder, context.kernel.home, *(root / name for name in _HISTORIES)]
        for suite in (context.suite, *others):
            if suite and suite.path:
                paths += [suite.path, suite.metadata.get("cases_file", folder)]
        with suppress(OSError):
            paths += filter(Path.is_symlink, folder.iterdir())
        real = [Path(os.path.realpath(path)) for path in paths]
        inside = tuple(_comparable(path, root) for path in real if path.is_relative_to(root))
        return cls(root, real, inside)

    def covers(self, real: Path) -> bool:
        """Whether a path under `root` is hidden."""
        name = _comparable(real, self.root)
        return any(part in name for part in _NAMES) or name.startswith(self._inside)


def _comparable(path: Path, root: Path) -> str:
    """Some file systems take any letter case, and either spelling of an accent, for one name."""
    name = "/".join(["", *path.relative_to(root).parts, ""])
    return unicodedata.normalize("NFC", name).casefold()
