"""The part of a folder that an agent may see."""

import errno
import os
import stat
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

import markscheme as ms

MOST_BYTES = 1_000_000
_LONGEST_PATH = 4096
# At any depth, since a repository can hold other repositories and workspaces.
_HIDDEN_NAMES = ("/.git/", "/.agents/evals/")


class OffLimits(Exception):
    """A path that the agent may not reach. The text says why."""


@attrs.frozen
class Folder:
    """`root` without what holds the expected answers: suites, their history and past runs."""

    root: Path
    _hidden: Sequence[str]
    _mask: Callable[[str], str]

    @classmethod
    def of(cls, root: Path, context: ms.Context) -> "Folder":
        suites = root / ".agents" / "evals"
        hidden = [suites, root / ".git", context.kernel.home]
        if context.suite and context.suite.path:
            hidden += [context.suite.path, context.suite.metadata.get("cases_file", suites)]
        with suppress(OSError):
            hidden += filter(Path.is_symlink, suites.iterdir())
        real = (Path(os.path.realpath(path)) for path in hidden)
        inside = [_comparable(path, root) for path in real if path.is_relative_to(root)]
        return cls(root, inside, context.kernel.mask)

    def locate(self, path: str) -> Path:
        """Return where `path` really leads. Raises `OffLimits`, or `OSError` if that is nowhere."""
        if (
            "\0" in path
            or len(path) > _LONGEST_PATH
            or path.encode(errors="replace").decode() != path
        ):
            raise OSError(errno.EINVAL, "Not a valid path")
        return self._resolve(self.root / path)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def walk(self, top: Path) -> Iterator[Path]:
        """Yield all that is visible under `top`, nearest first. Links to folders aren't entered."""
        waiting = deque([top])
        while waiting:
            try:
                entries = sorted((folder := waiting.popleft()).iterdir())
            except OSError:
                if folder == top:
                    raise
                continue
            for entry in entries:
                try:
                    real = self._resolve(entry) if entry.is_symlink() else self._allow(entry)
                    if real == entry and entry.is_dir():
                        waiting.append(entry)
                except (OffLimits, OSError):
                    continue
                yield entry

    def text(self, path: Path) -> tuple[str, bool]:
        """Return the start of a text file, unmasked, and whether that is all of it."""
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise OSError(errno.EISDIR, "This is a folder, not a file")
        if not stat.S_ISREG(mode):  # opening a pipe or a device can block for ever
            raise OSError(errno.EINVAL, "Not a regular file")
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if b"\0" in data:
            raise OSError(errno.EINVAL, "This is a binary file, not UTF-8 text")
        if not (whole := len(data) <= MOST_BYTES):
            data = data.rpartition(b"\n")[0] or data  # half a secret would match no pattern
        return data.decode("utf-8-sig", errors="replace"), whole

    def lines(self, text: str) -> list[str]:
        """Mask, then split: one line of a private key can't be told from other text."""
        return self._mask(text).split("\n")

    def _resolve(self, path: Path) -> Path:
        # Leniently first, so that the reply doesn't tell what exists outside. Then strictly,
        # because the lenient form stops following links once it has met a loop.
        self._allow(Path(os.path.realpath(path)))
        return self._allow(Path(os.path.realpath(path, strict=True)))

    def _allow(self, real: Path) -> Path:
        if not real.is_relative_to(self.root):
            raise OffLimits("That is outside the workspace.")
        name = _comparable(real, self.root)
        if any(part in name for part in _HIDDEN_NAMES) or name.startswith(tuple(self._hidden)):
            raise OffLimits("That is hidden from an agent under test.")
        return real


def _comparable(path: Path, root: Path) -> str:
    """Some file systems take any letter case, and either spelling of an accent, for one name."""
    name = "/".join(["", *path.relative_to(root).parts, ""])
    return unicodedata.normalize("NFC", name).casefold()
