"""Datasets: a CSV, TSV or JSONL file with a case in each row."""

from collections.abc import Sequence
from pathlib import Path

import markscheme as ms
from markscheme.messages import _
from markscheme.protocols import Parser

_SUFFIXES = (".csv", ".tsv", ".jsonl")


class _DatasetParser:
    suffixes = _SUFFIXES

    def __init__(self, kernel: ms.Kernel) -> None:
        self._kernel = kernel

    def read(self, path: Path) -> ms.Suite:
        from ._reader import read_suite

        return read_suite(path, self._kernel, linked=False)

    def write(self, suite: ms.Suite, path: Path) -> None:
        from ._writer import write_suite

        write_suite(suite, path, self._kernel)


def read_linked(
    kernel: ms.Kernel, path: Path
) -> tuple[Sequence[ms.Case], Sequence[ms.Problem], Sequence[ms.Problem]]:
    """Return the cases, problems and warnings of a dataset that another suite links.

    The cases have no checks. A file that can't be read gives a problem, and nothing is raised.
    """
    from ._reader import read_suite

    if path.suffix.lower() not in _SUFFIXES:
        message, hint = _("This file is not a dataset."), _("Link a .csv, .tsv or .jsonl file.")
        return (), [ms.Problem(message, hint, file=kernel.relative(path))], ()
    suite = read_suite(path, kernel, linked=True)
    return suite.cases, suite.problems, suite.warnings


def write_linked(kernel: ms.Kernel, path: Path, cases: Sequence[ms.Case]) -> None:
    """Save the cases of a dataset that another suite links. They have no checks."""
    from ._writer import write_suite

    write_suite(ms.Suite(path.stem, cases), path, kernel, linked=True)


@ms.hookimpl
def markscheme_parsers(kernel: ms.Kernel) -> dict[str, Parser]:
    return {"datasets": _DatasetParser(kernel)}
