"""Crossing between plain and async code. Threads are daemons, so a blocked one holds up no exit."""

import asyncio
import concurrent.futures
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from ._errors import AttemptError, describe_error

T = TypeVar("T")


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await an `async def` on the loop, and run a plain `def` in a worker thread."""
    try:
        if _is_async(function):
            return await function(*args, **kwargs)
        value = await asyncio.wrap_future(start_thread(lambda: function(*args, **kwargs)))
        return await value if inspect.iscoroutine(value) else value
    except (Exception, asyncio.CancelledError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # such as SystemExit, which would end the loop and the process
        raise AttemptError("exit", describe_error(error)) from None


def _is_async(function: Callable[..., Any]) -> bool:
    # The usual case first: this is asked several times for each attempt, and inspect is slow.
    inner = function.func if type(function) is partial else function
    flags = getattr(getattr(inner, "__code__", None), "co_flags", 0)
    return bool(flags & inspect.CO_COROUTINE) or inspect.iscoroutinefunction(function)


def start_thread(work: Callable[[], T]) -> concurrent.futures.Future[T]:
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def settle() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(work())
        except StopIteration as error:  # an asyncio future can't hold one, and would hang
            future.set_exception(RuntimeError(describe_error(error)))
        except BaseException as error:
            future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(settle,), name="markscheme", daemon=True).start()
    return future


class Interruptible(threading.Event):
    """The caller's `stop` flag, which Ctrl-C can set too without changing theirs."""

    def __init__(self, theirs: Any) -> None:
        super().__init__()
        self._theirs = theirs

    def is_set(self) -> bool:
        return super().is_set() or (self._theirs is not None and self._theirs.is_set())


def run_blocking(
    work: Callable[[], Awaitable[T]], interrupt: Callable[[], None] = lambda: None
) -> T:
    """Run `work` on a loop of its own, so the caller's thread may already have one."""
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()

    async def main() -> None:
        # Settled inside the loop: closing it can wait on a plugin's blocked threads.
        try:
            outcome.set_result(await work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        start_thread(lambda: asyncio.run(main()))
        return outcome.result()
    except KeyboardInterrupt:
        interrupt()
        concurrent.futures.wait([outcome], timeout=2)
        raise
