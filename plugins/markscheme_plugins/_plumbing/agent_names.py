"""The several ways in which a suite may name one agent."""

import re

import markscheme as ms

REFERENCE = re.compile(r"(.+)@(current|[0-9]{1,9})")


def own_name(kernel: ms.Kernel, reference: str) -> str:
    """Return the name that an agent gives itself, for its file's name or one of its versions."""
    name = version[1] if (version := REFERENCE.fullmatch(reference)) else reference
    try:
        return kernel.agent(name).name
    except ms.MarkschemeError:
        return name
