"""The `otel` recorder: OpenTelemetry spans for each run, attempt and model call."""

from typing import TYPE_CHECKING, Any

import markscheme as ms

from ._settings import Settings

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

__all__ = ["Tracing"]


class Tracing:
    """A plugin that gives the spans to a host's own provider, in place of what `[otel]` sets up.

    The provider stays the host's to flush and to shut down.
    """

    def __init__(self, provider: "TracerProvider", *, text: bool = False) -> None:
        self._provider, self._settings = provider, Settings(text=text)

    @ms.hookimpl
    def markscheme_policies(self, kernel: ms.Kernel) -> dict[str, Any]:
        from ._recorder import Recorder

        return {"otel": Recorder(self._settings, self._provider)}

    @ms.hookimpl
    def markscheme_recorders(self, kernel: ms.Kernel) -> dict[str, Any]:
        return markscheme_recorders(kernel)


@ms.hookimpl
def markscheme_settings() -> dict[str, type]:
    return {"otel": Settings}


@ms.hookimpl
def markscheme_policies(kernel: ms.Kernel) -> dict[str, Any]:
    if (settings := kernel.setting("otel")) is None:
        return {}
    from ._recorder import Recorder

    return {"otel": Recorder(settings)}


@ms.hookimpl
def markscheme_recorders(kernel: ms.Kernel) -> dict[str, Any]:
    """One object is both: a recorder gets the scores, and only a policy sees the calls."""
    policy = kernel.offers("policies").get("otel")
    return {"otel": policy} if policy else {}
