"""What `--remote` changes in a command: whose suites and runs it uses."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import markscheme as ms
from markscheme.messages import _

from ._terminal import notice

if TYPE_CHECKING:
    from ..remote import Remote


def connect(url: str | None, local_only: Mapping[str, object] | None = None) -> "Remote | None":
    """Return the service, or None for a local call. `local_only` has flags with their values."""
    if url is None:  # an empty one, from an unset variable in CI, must not mean "here"
        return None
    if flags := [flag for flag, value in (local_only or {}).items() if value]:
        message = _("{flag} can't be used with --remote. Run the command on the server.")
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(flag=flags[0]))
    from ..remote import Remote

    return Remote(url, on_notice=notice)


def find_runs(kernel: ms.Kernel, remote: "Remote | None", reference: str) -> Sequence[ms.Run]:
    """A log file is read here, so a CI job can hold a remote run to a baseline that it keeps."""
    return (kernel if remote is None or os.path.isfile(reference) else remote).find_runs(reference)
