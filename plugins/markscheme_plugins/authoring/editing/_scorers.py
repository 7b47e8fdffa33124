"""The scorers on offer, with what a form needs to ask for their options."""

import inspect
from typing import Any

import markscheme as ms
from markscheme.messages import _

from ...formats.parts import near_scorers
from ...formats.structured import options_schema


def list_scorers(kernel: ms.Kernel) -> list[dict[str, Any]]:
    """Return each scorer that a suite can use, with the JSON Schema of its options.

    `near` ones can be a table's near scorer.
    """
    near = near_scorers(kernel)
    return [
        {
            "name": name,
            "description": _((inspect.getdoc(kind) or "").partition("\n")[0]),
            "options": options_schema(kind),
            "default_threshold": _of_class(kind, "default_threshold", 1.0),
            "needs_expected": _of_class(kind, "needs_expected", False),
            "near": name in near,
            "read_only": bool(getattr(kind, "runs_code", False)),
            "read_only_options": list(getattr(kind, "file_options", ())),
        }
        for name, kind in sorted(kernel.offers("scorers").items())
        if not getattr(kind, "internal", False)
    ]


def _of_class(kind: Any, name: str, default: float) -> float | None:
    """None where the value depends on the options."""
    value = getattr(kind, name, default)
    return value if isinstance(value, int | float) else None
