"""Run logs: one file a run, one event a line. This is also the store that reads them back."""

from typing import Any

import markscheme as ms

from ._format import to_line as to_line
from ._write import LogFile, LogFolder

__all__ = ["LogFile"]


@ms.hookimpl
def markscheme_recorders(kernel: ms.Kernel) -> dict[str, Any]:
    return {"jsonl": LogFolder(kernel)} if kernel.workspace else {}


@ms.hookimpl
def markscheme_stores(kernel: ms.Kernel) -> dict[str, Any]:
    from ._read import LogStore

    return {"jsonl": LogStore(kernel)}
