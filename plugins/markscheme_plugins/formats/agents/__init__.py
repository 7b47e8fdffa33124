"""Agents and skills that are kept as Markdown files."""

import markscheme as ms
from markscheme.protocols import AgentSource


@ms.hookimpl
def markscheme_agents(kernel: ms.Kernel) -> dict[str, AgentSource]:
    from ._source import AgentFiles

    return {"files": AgentFiles(kernel)}
