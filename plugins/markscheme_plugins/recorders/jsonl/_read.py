"""Reading logs back, without holding their answers in memory."""

import contextlib
import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, overload

import attrs

import markscheme as ms
from markscheme.messages import _, ngettext

from . import _follow, _format


@attrs.frozen
class LogStore:
    _kernel: ms.Kernel

    def runs(self, suite: str | None) -> Iterator[ms.Run]:
        heads = [(path, self._head(path)) for path in self._logs(suite, "")]
        for path, head in sorted(heads, key=lambda h: str(h[1].get("started")), reverse=True):
            try:
                yield from self._whole_file(path, head)
            except ms.MarkschemeError as error:
                self._kernel.notify(error.message)

    def find(self, prefix: str) -> Sequence[ms.Run]:
        paths = self._logs(None, prefix.lower()) if prefix.isalnum() else []
        return [run for path in paths for run in self._whole_file(path, self._head(path))]

    def read(self, path: Path) -> Sequence[ms.Run]:
        heads, tails = {}, {}
        with _reading(path) as file:
            live = _format.is_being_written(file.fileno())
            for data in map(_format.parse, file):
                if data.get("event") == _format.STARTED:
                    heads[str(data.get("run"))] = data
                elif data.get("event") == _format.FINISHED:
                    tails[str(data.get("run"))] = data
        return [self._run(path, head, tails.get(run), live) for run, head in heads.items()]

    def events(self, run: ms.Run, after: int) -> Iterator[ms.Event | None] | None:
        ours = run.path and run.path.suffix == ".jsonl"
        return _events(run.path, run.id, after) if run.path and ours else None

    def rename(self, suite: str, name: str, file: str) -> None:
        from ._rename import move_log

        for path in self._logs(suite, ""):
            move_log(path, _format.folder(self._kernel, name), name, file)
        with contextlib.suppress(OSError):
            _format.folder(self._kernel, suite).rmdir()

    def _logs(self, suite: str | None, prefix: str) -> Iterable[Path]:
        if not self._kernel.workspace or (suite and "/" in suite):
            return []
        pattern = glob.escape(str(_format.folder(self._kernel, suite or "")))
        return map(Path, glob.glob(f"{pattern}{'' if suite else '*'}/{prefix}*.jsonl"))

    def _head(self, path: Path) -> dict[str, Any]:
        try:
            with _reading(path) as file:
                return _format.parse(file.readline())
        except ms.MarkschemeError as error:
            self._kernel.notify(error.message)
            return {}

    def _whole_file(self, path: Path, head: dict[str, Any]) -> list[ms.Run]:
        if head.get("event") != _format.STARTED:  # the run is only now starting, or never did
            return []
        with _reading(path) as file:
            # In this order, so that a run which ends between the two isn't taken for killed.
            live, tail = _format.is_being_written(file.fileno()), _format.parse(_last_line(file))
        return [
            self._run(path, head, tail if tail.get("event") == _format.FINISHED else None, live)
        ]

    def _run(
        self, path: Path, head: dict[str, Any], tail: dict[str, Any] | None, live: bool
    ) -> ms.Run:
        if head.get("format") != _format.FORMAT:
            message = _("{path} is a log of format {found}. Upgrade markscheme to read it.")
            text = message.format(path=path, found=head.get("format"))
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, text)
        start: ms.RunStarted = _decode(path, head)
        if tail:
            end: ms.RunFinished = _decode(path, tail)
            results = _Results(path, start.run, sum(end.counts.values()), self._kernel.notify)
            return ms.Run(start, end, results, path=path)
        results = _Results(path, start.run, 0, self._kernel.notify)
        duration = max(0.0, path.stat().st_mtime - start.started.timestamp())
        run = ms.Run.unfinished(start, results, live=live, duration=duration)
        return attrs.evolve(run, path=path)


class _Results(Sequence[ms.Result]):
    """A run's results in the suite's order, each read when it is asked for."""

    def __init__(self, path: Path, run: str, recorded: int, notify: Callable[[str], None]) -> None:
        self._path, self._run, self._recorded, self._notify = path, run, recorded, notify

    @cached_property
    def _offsets(self) -> list[int]:
        places, offset = {}, 0
        with _reading(self._path) as file:
            for line in file:
                data = _format.parse(line)
                if data.get("event") == _format.SCORED and data.get("run") == self._run:
                    with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
                        places[int(data["result"].get("position", 0))] = offset
                offset += len(line)
        if (lost := self._recorded - len(places)) > 0:
            message = ngettext(
                "{n} result is missing from {path}.", "{n} results are missing from {path}.", lost
            )
            self._notify(message.format(path=self._path, n=lost))
        return [places[position] for position in sorted(places)]

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[ms.Result]:
        return self._at(self._offsets)

    @overload
    def __getitem__(self, index: int) -> ms.Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[ms.Result]: ...
    def __getitem__(self, index: int | slice) -> ms.Result | list[ms.Result]:
        if isinstance(index, slice):
            return list(self._at(self._offsets[index]))
        (result,) = self._at([self._offsets[index]])
        return result

    def _at(self, offsets: Iterable[int]) -> Iterator[ms.Result]:
        with _reading(self._path) as file:
            for offset in offsets:
                file.seek(offset)
                yield _decode(self._path, _format.parse(file.readline())).result


def _events(path: Path, run: str, after: int) -> Iterator[ms.Event | None]:
    end: dict[str, Any] = {}
    with contextlib.ExitStack() as files:
        try:
            file = files.enter_context(_reading(_follow.source(path)))
        except ms.MarkschemeError:  # the draft has just become the log
            file = files.enter_context(_reading(path))
        for data in _follow.lines(file, path):
            if data is None:
                yield None
            elif data.get("run", run) == run:
                # Only the last line can be the end: a recorder's failure adds a second one.
                end = data if data.get("event") == _format.FINISHED else {}
                wanted = data.get("event") in (_format.STARTED, _format.SCORED)
                if wanted and isinstance(number := data.get("number"), int) and number > after:
                    after = number
                    yield _decode(path, data)
    if end:
        yield _decode(path, end)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        message = _("Can't read the log {path}: {reason}.").format(path=path, reason=error.strerror)
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message) from None


def _decode(path: Path, data: dict[str, Any]) -> Any:
    try:
        return _format.from_line(data)
    except (ms.MarkschemeError, KeyError) as error:
        message = _("The log {path} is damaged, or is from a newer markscheme.").format(path=path)
        problems = getattr(error, "problems", ())
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message, problems) from None


def _last_line(file: BinaryIO) -> bytes:
    size, window = file.seek(0, os.SEEK_END), 4096
    while True:
        file.seek(max(0, size - window))
        _before, found, line = file.read(window).rstrip().rpartition(b"\n")
        if found or window >= size:
            return line
        window *= 8
