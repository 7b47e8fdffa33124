"""Handing events to recorders, one event at a time."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from ._errors import describe_error
from ._events import Event, ResultScored
from ._request import RunOptions
from ._result import Fault
from ._threads import call
from .messages import _

if TYPE_CHECKING:
    from ._kernel import Kernel

_PATIENCE_SECONDS = 30.0


class Recording:
    """A recorder that raises or hangs is dropped, and `on_fault` is told."""

    def __init__(
        self, kernel: "Kernel", options: RunOptions, on_fault: Callable[[Fault], None]
    ) -> None:
        self._kernel, self._on_fault = kernel, on_fault
        self._recorders = (
            [*kernel.offers("recorders").items()] if options.get("record", True) else []
        )
        self._recorders += [
            (type(recorder).__name__, recorder) for recorder in options.get("recorders", ())
        ]
        self._deadline: asyncio.Timeout | None = None
        self._patience: float | None = None

    def hurry(self, seconds: float | None = None) -> None:
        """From now on, wait only so long for a recorder, the one at work included."""
        self._patience = seconds or _PATIENCE_SECONDS
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + self._patience)

    async def send(self, event: Event) -> None:
        # While results come in, the run's own deadline is watching.
        usual = None if isinstance(event, ResultScored) else _PATIENCE_SECONDS
        for entry in list(self._recorders):
            name, recorder = entry
            deadline = asyncio.timeout(self._patience or usual)
            try:
                async with deadline:
                    self._deadline = deadline
                    try:
                        await call(recorder.record, event)
                    finally:
                        self._deadline = None
            except Exception as error:
                self._recorders.remove(entry)
                hung = deadline.expired()
                reason = _("It did not return in time.") if hung else describe_error(error)
                message = _("The recorder '{name}' failed: {error}").format(name=name, error=reason)
                self._on_fault(Fault("recorder", self._kernel.mask(message)))
