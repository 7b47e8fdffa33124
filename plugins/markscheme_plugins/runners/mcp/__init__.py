"""MCP servers, whose tools an agent gets where a suite allows `mcp`."""

from collections.abc import Mapping
from typing import Any

import markscheme as ms

from ._settings import Settings


@ms.hookimpl
def markscheme_settings() -> dict[str, Any]:
    return {"mcp": Mapping[str, Settings]}


@ms.hookimpl(optionalhook=True)
def markscheme_mcp_servers(kernel: ms.Kernel) -> dict[str, object]:
    from ._server import Server

    declared = kernel.setting("mcp") or {}
    return {name: Server(name, settings) for name, settings in declared.items()}
