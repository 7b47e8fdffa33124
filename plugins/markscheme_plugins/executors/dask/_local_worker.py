"""What Dask loads first in a worker of `--workers`."""

import signal


def dask_setup(worker: object) -> None:
    # Ctrl-C reaches the whole process group, and the run ends its workers in good order.
    # Unlike SIG_IGN, a handler isn't passed on to an agent's own processes.
    signal.signal(signal.SIGINT, lambda number, frame: None)
