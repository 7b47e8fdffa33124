"""The `guardrails` filter."""

from typing import Any

import markscheme as ms

from ._settings import Guardrail


@ms.hookimpl
def markscheme_settings() -> dict[str, Any]:
    return {"guardrails": list[Guardrail]}


@ms.hookimpl
def markscheme_filters(kernel: ms.Kernel) -> dict[str, object]:
    if not (guardrails := kernel.setting("guardrails")):
        return {}
    from ._filter import Guardrails

    return {"guardrails": Guardrails(guardrails, kernel)}
