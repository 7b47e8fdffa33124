"""The worker processes of `--workers`.

Dask's nannies take seconds to stop, let Ctrl-C break a worker that is starting, and leave an
agent's programs running if this process is killed.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import Any

from . import _local_worker

_POLL_SECONDS = 0.05
_PARTING_SECONDS = 0.5


class WorkerProcesses:
    """Keeps `count` of them going, until `closed` is set."""

    def __init__(self, count: int, orders: Mapping[str, Any], closed: threading.Event) -> None:
        self._orders = json.dumps({**orders, "path": list(map(str, sys.path))}).encode() + b"\n"
        self._closed = closed
        self._keepers = [
            threading.Thread(target=self._keep, name="markscheme", daemon=True)
            for _worker in range(count)
        ]
        for keeper in self._keepers:
            keeper.start()

    def wait_until_joined(self, client: Any) -> None:
        while len(client.nthreads()) < sum(keeper.is_alive() for keeper in self._keepers):
            self._closed.wait(_POLL_SECONDS)

    def close(self) -> None:
        self._closed.set()
        for keeper in self._keepers:
            keeper.join()

    def _keep(self) -> None:
        while not self._closed.is_set() and self._run_one() != _local_worker.NEVER_JOINED:
            pass

    def _run_one(self) -> int:
        # In a session of its own, Ctrl-C doesn't reach it: the run ends its attempts in good order.
        command = [sys.executable, "-P", "-u", _local_worker.__file__]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        assert process.stdin
        with contextlib.suppress(BrokenPipeError), process.stdin as lifeline:
            lifeline.write(self._orders)
            lifeline.flush()
            while process.poll() is None and not self._closed.wait(_POLL_SECONDS):
                pass
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_PARTING_SECONDS)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        return process.wait()
