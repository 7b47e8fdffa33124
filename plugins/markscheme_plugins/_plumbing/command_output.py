"""Running a shell command, and matching its output against expectations as it streams by.

The reasons here go into report lines that scripts read, so they are never translated.
"""

import asyncio
import codecs
import os
from collections.abc import Iterable
from pathlib import Path

from .ere import compile_ere
from .expect import Expectation
from .no_tests import NoTests
from .process import Tail, run_process

EMPTY_OUTPUT = "empty output — gate cannot discriminate"
NO_TESTS = "0 tests executed — gate cannot discriminate"

# A longer line is searched in windows that overlap.
_WINDOW_CHARACTERS = 2**20
_OVERLAP_CHARACTERS = 2**18
_SEARCH_SECONDS = 1.0


class CommandOutput:
    """One launch of `command`. Only its `tail` is kept, and all of it if it fits `keep_bytes`."""

    def __init__(
        self, command: str, expectations: Iterable[Expectation], keep_bytes: int = 0
    ) -> None:
        self.tail = Tail()
        self.status = 0
        self._command, self._keep_bytes = command, keep_bytes
        self._kept, self._size, self._blank = bytearray(), 0, True
        self._failure = ""
        self._no_tests = NoTests(command)
        texts = [(each.kind, each.text) for each in expectations]
        self._needles = _Needles(text for kind, text in texts if kind == "output-contains")
        self._patterns = _Patterns(text for kind, text in texts if kind == "output-matches")

    async def launch(self, cwd: Path | None, seconds: float | None) -> None:
        """Run the command under bash. A timeout or a failed start is kept as the reason to fail."""
        try:
            # As the UTF-8 that its file has, whatever the locale.
            argv = ["bash", "-c", "--", os.fsdecode(self._command.encode())]
            async with asyncio.timeout(seconds):
                self.status = await run_process(argv, on_stdout=self.feed, cwd=cwd)
        except TimeoutError:
            self._failure = f"timed out after {seconds:g} s"
        except (OSError, ValueError) as error:
            self._failure = f"bash could not be started: {getattr(error, 'strerror', error)}"
        else:
            self.finish()

    def feed(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._blank = self._blank and chunk.isspace()
        if self._size <= self._keep_bytes:
            self._kept += chunk
        self.tail(chunk)
        self._no_tests.feed(chunk)
        self._needles.feed(chunk)
        self._patterns.feed(chunk)

    def finish(self) -> None:
        """End the last line, which may lack a line feed."""
        self._patterns.finish()

    @property
    def text(self) -> str | None:
        """The whole output, or None if it was over `keep_bytes`."""
        return self._kept.decode(errors="replace") if self._size <= self._keep_bytes else None

    def why_missed(self, expectation: Expectation) -> str | None:
        """Say why one of the expectations that this was made with isn't met."""
        kind, text = expectation.kind, expectation.text
        if reason := self._why_void():
            return reason
        if kind == "exit-0":
            return self._why_unsuccessful()
        if self._blank:
            return EMPTY_OUTPUT
        if kind == "output-contains":
            return None if text in self._needles.found else f'output does not contain "{text}"'
        if text in self._patterns.runaways:
            return f"pattern /{text}/ was still matching after {_SEARCH_SECONDS:g} s"
        return None if text in self._patterns.found else f"output does not match /{text}/"

    def why_unfit_to_judge(self) -> str | None:
        if reason := self._why_void():
            return reason
        if reason := self._why_unsuccessful():
            return f"target failed: {reason}"
        if self._blank:
            return EMPTY_OUTPUT
        if self._size > self._keep_bytes:
            return f"output too long to judge: {self._size} bytes, limit {self._keep_bytes}"
        return None

    def _why_void(self) -> str | None:
        return self._failure or (NO_TESTS if self._no_tests.found else None)

    def _why_unsuccessful(self) -> str | None:
        if self.status < 0:
            return f"killed by signal {-self.status}"
        return f"exit {self.status}" if self.status else None


class _Needles:
    def __init__(self, needles: Iterable[str]) -> None:
        self.found: set[str] = set()
        self._sought = {needle: needle.encode() for needle in needles}
        self._overlap = max(map(len, self._sought.values()), default=0)
        self._before = b""

    def feed(self, chunk: bytes) -> None:
        if self._sought:
            data = self._before + chunk
            self._before = data[-self._overlap :]
            for needle in [needle for needle, sought in self._sought.items() if sought in data]:
                self.found.add(needle)
                del self._sought[needle]


class _Patterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        self.found: set[str] = set()
        self.runaways: set[str] = set()
        self._sought = {pattern: compile_ere(pattern) for pattern in patterns}
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        # The unfinished line, after one character that tells a pattern what came before it.
        self._line = "\n"

    def feed(self, chunk: bytes) -> None:
        if not self._sought:
            return
        text = self._line + self._decode(chunk)
        if (end := text.rfind("\n", len(self._line))) > 0:
            self._search(text[: end + 1])
            text = text[end:]
        elif len(text) > _WINDOW_CHARACTERS:
            self._search(text)
            text = text[-_OVERLAP_CHARACTERS:]
        self._line = text

    def finish(self) -> None:
        if len(text := self._line + self._decode(b"", True)) > 1:
            self._search(text + "\n")

    def _search(self, text: str) -> None:
        text = text.replace("\r\n", "\n")
        for source, pattern in list(self._sought.items()):
            try:
                if not pattern.search(text, 1, timeout=_SEARCH_SECONDS):
                    continue
                self.found.add(source)
            except (TimeoutError, MemoryError):
                self.runaways.add(source)
            del self._sought[source]
