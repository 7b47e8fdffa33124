"""What chat calls share for as long as the server runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from litestar import Litestar

import markscheme as ms
from markscheme.messages import _

from .._plumbing.http import keeping_connections
from ..releases import Releases
from ._chat_reply import ChatError
from ._settings import Settings


class Desk:
    def __init__(self, kernel: ms.Kernel, held: AsyncExitStack) -> None:
        self._kernel, self._held = kernel, held
        settings = Settings.of(kernel)
        self._places = asyncio.Semaphore(settings.chats)
        self._room = settings.chats + settings.chats_waiting
        self._opening = asyncio.Lock()
        self._releases: Releases | None = None
        self._told_of_instructions = False

    async def releases(self) -> Releases:
        """Opened on first use, so that a server with no releases makes no database."""
        async with self._opening:
            if self._releases is None:
                self._releases = await self._held.enter_async_context(Releases(self._kernel))
            return self._releases

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Releases]:
        """Wait for a place, or refuse at once if too many wait already."""
        if not self._room:
            message = _("Too many calls are waiting (see service.chats). Try again shortly.")
            raise ChatError(429, {"retry-after": "1"}, "BUSY", message)
        self._room -= 1
        try:
            async with self._places:
                yield await self.releases()
        finally:
            self._room += 1

    def tell_of_instructions(self) -> None:
        if not self._told_of_instructions:
            self._told_of_instructions = True
            message = _("A client's system messages are ignored: a version has its own.")
            self._kernel.notify(message)


@asynccontextmanager
async def hold_desk(app: Litestar) -> AsyncIterator[None]:
    async with keeping_connections(app.state.kernel), AsyncExitStack() as held:
        app.state.desk = Desk(app.state.kernel, held)
        yield
