"""Calling the async client from plain code, whose thread may already have an event loop."""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")
_CANCEL_SECONDS = 10.0


def wait_for(work: Awaitable[T], interrupted: threading.Event | None = None) -> T:
    """Ctrl-C sets `interrupted`, and is raised once `work` has had time to act on that."""
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()

    async def settle() -> None:
        try:
            outcome.set_result(await work)
        except BaseException as error:
            outcome.set_exception(error)

    try:
        run = contextvars.copy_context().run  # which holds the language
        threading.Thread(target=run, args=(asyncio.run, settle()), daemon=True).start()
        return outcome.result()
    except KeyboardInterrupt:
        if interrupted:
            interrupted.set()
            concurrent.futures.wait([outcome], timeout=_CANCEL_SECONDS)
        raise
