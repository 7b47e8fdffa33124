"""Telling the operator that a file which is read only once has changed.

Nothing is reloaded: a run must end under the settings and code that it began with.
"""

from pathlib import Path

import markscheme as ms
from markscheme.messages import _


class Watch:
    def __init__(self, kernel: ms.Kernel) -> None:
        self._kernel = kernel
        names = [str(kernel.config.path or "markscheme.toml"), *kernel.config.plugins]
        paths = [kernel.workspace / name for name in names] if kernel.workspace else []
        self._seen = {path: _stamp(path) for path in paths}

    def tell_of_changes(self) -> None:
        for path, before in self._seen.items():
            if (now := _stamp(path)) != before:
                self._seen[path] = now
                message = _("{file} has changed. Restart the service to use it.")
                self._kernel.notify(message.format(file=self._kernel.relative(path)))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
