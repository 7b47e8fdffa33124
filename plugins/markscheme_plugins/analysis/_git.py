"""Asking git which files differ from a commit."""

import os
import subprocess
from collections.abc import Set
from pathlib import Path

import attrs

import markscheme as ms
from markscheme.messages import _, excerpt

# A git hook sets these for its own folder, and they would mislead a git started in another.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


@attrs.frozen
class Difference:
    """A working tree against a commit. Names are from `top`, and a rename counts as both of its."""

    top: Path
    commit: str
    committed: Set[str] = attrs.field(repr=False)
    changed: Set[str]

    @classmethod
    def of(cls, folder: Path, ref: str) -> "Difference":
        found = _git(folder, "rev-parse", "--show-toplevel")
        top = Path(os.path.realpath(found.removesuffix("\n")))
        commit = _commit(top, ref)
        fresh = ("-c", "diff.autoRefreshIndex=true")  # or a file that was only touched would count
        edited = _git(top, *fresh, "diff", "--name-only", "--no-renames", "-z", commit, "--")
        untracked = _git(top, "ls-files", "--others", "--exclude-standard", "-z")
        committed = _git(top, "ls-tree", "-r", "--name-only", "-z", commit)
        return cls(top, commit, _names(committed), _names(edited + untracked))

    def touches(self, path: Path) -> bool:
        """Whether this file, a link on the way to it, or the submodule that holds it differs."""
        places = (Path(os.path.abspath(path)), Path(os.path.realpath(path)))
        return any(not self.changed.isdisjoint(self._holders(place)) for place in places)

    def touches_below(self, folder: Path) -> bool:
        return any((self.top / name).is_relative_to(folder) for name in self.changed)

    def tracks(self, path: Path) -> bool:
        """Whether the commit has this file. Git can't speak for one that is ignored or outside."""
        return not self.committed.isdisjoint(self._holders(Path(os.path.realpath(path))))

    def text_then(self, path: Path) -> str:
        """Return what the commit has in this file, which is nothing if it lacks it."""
        name = path.relative_to(self.top).as_posix()
        if name not in self.committed:
            return ""
        return _git(self.top, "cat-file", "blob", f"{self.commit}:{name}")

    def _holders(self, path: Path) -> list[str]:
        if not path.is_relative_to(self.top):
            return []
        inside = path.relative_to(self.top)
        return [place.as_posix() for place in (inside, *inside.parents)]


def _commit(top: Path, ref: str) -> str:
    if ref and "\0" not in ref and not ref.startswith(("-", "^")):
        # In two steps, because a suffix would become part of a search such as `:/fix`.
        named = _git(top, "rev-parse", "--verify", "--quiet", ref, may_fail=True).strip()
        peeled = ("rev-parse", "--verify", "--quiet", f"{named}^{{commit}}")
        if named and (commit := _git(top, *peeled, may_fail=True).strip()):
            return commit
    message = _("git knows no commit '{ref}'.").format(ref=excerpt(ref))
    if _git(top, "rev-parse", "--is-shallow-repository").strip() == "true":
        hint = _("This is a shallow clone: fetch that commit, or run `git fetch --unshallow`.")
    else:
        hint = _("Give a branch, a tag or a commit. A suite's name goes before --changed.")
    raise ms.MarkschemeError(ms.INVALID_ARGUMENT, f"{message} {hint}")


def _git(folder: Path, *arguments: str, may_fail: bool = False) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True)
    except OSError as error:
        message = _("git can't be started: {reason}.").format(reason=error.strerror)
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message) from None
    if done.returncode and not may_fail:
        message = _("Finding what changed needs a git repository. git says: {reason}")
        reason = excerpt(done.stderr.decode(errors="replace").strip(), 500)
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(reason=reason))
    return "" if done.returncode else os.fsdecode(done.stdout)


def _names(listing: str) -> set[str]:
    return {name.removesuffix("/") for name in listing.split("\0") if name}
