"""Writing logs as events happen. It is done on the loop: an append is quicker than a thread hop."""

import contextlib
import fcntl
import os
from pathlib import Path

import markscheme as ms
from markscheme.messages import _

from . import _format


class LogFolder:
    """Gives each run a file of its own under the kernel's home."""

    def __init__(self, kernel: ms.Kernel) -> None:
        self._kernel = kernel
        self._logs: dict[str, _Log] = {}

    async def record(self, event: ms.Event) -> None:
        if isinstance(event, ms.RunStarted):
            path = _format.folder(self._kernel, event.suite) / f"{event.run}.jsonl"
            self._logs[event.run] = _Log(path, private_folders=2)
        self._logs[event.run].append(event)


class LogFile:
    """A recorder that writes its runs to `path`, one after another, in place of what was there."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._log = _Log(Path(path), private_folders=0)

    async def record(self, event: ms.Event) -> None:
        self._log.append(event)


class _Log:
    """A file that is open, and locked, from a run's first event to its last."""

    def __init__(self, path: Path, private_folders: int) -> None:
        self._path, self._private_folders = path, private_folders
        self._descriptor: int | None = None
        self._truncate = os.O_TRUNC

    def append(self, event: ms.Event) -> None:
        keep_open = False
        try:
            descriptor = self._open() if self._descriptor is None else self._descriptor
            unwritten = memoryview(_format.encode(event))
            while unwritten:
                unwritten = unwritten[os.write(descriptor, unwritten) :]
            keep_open = not isinstance(event, ms.RunFinished)
        except OSError as error:
            message = _("Can't write the log {path}: {reason}.")
            text = message.format(path=self._path, reason=error.strerror)
            raise ms.AttemptError("recorder", text) from None
        finally:
            if not keep_open and self._descriptor is not None:
                descriptor, self._descriptor = self._descriptor, None
                os.close(descriptor)

    def _open(self) -> int:
        for folder in reversed(self._path.parents[: self._private_folders]):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | self._truncate
        self._descriptor, self._truncate = os.open(self._path, flags, 0o600), 0
        # The lock tells a live run from a killed one. A file system without locks still gets a log.
        with contextlib.suppress(OSError):
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return self._descriptor
