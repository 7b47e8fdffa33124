"""Finding what a workspace holds by name: suites, agents, skills and past runs."""

import heapq
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from ._errors import (
    EVAL_NOT_FOUND,
    INVALID_ARGUMENT,
    PLUGIN_FAULTS,
    MarkschemeError,
    Problem,
    describe_error,
)
from ._run import Run
from ._suite import Suite
from .messages import _, suggest

if TYPE_CHECKING:
    from ._kernel import Kernel

SUITES = Path(".agents", "evals")


def suite_files(kernel: "Kernel") -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    if kernel.workspace and (folder := kernel.workspace / SUITES).is_dir():
        for path in sorted(folder.iterdir()):
            # Editors and spreadsheets keep lock files beside the one that is open.
            aside = path.name.startswith((".", "~$")) or path.stem.lower() == "readme"
            if not aside and not path.is_dir() and _parser(kernel, path):
                found.setdefault(path.stem, []).append(path)
    return found


def read_suite(kernel: "Kernel", reference: str | Path) -> Suite:
    files = suite_files(kernel)
    if not (paths := files.get(str(reference)) or _existing(kernel, reference)):
        message = _("There is no suite '{name}'.").format(name=reference)
        hint = suggest(Path(reference).stem, files) or _("Suites live in .agents/evals/.")
        raise MarkschemeError(EVAL_NOT_FOUND, f"{message} {hint}")
    path, *twins = paths
    parser = parser_for(kernel, path)
    try:
        suite: Suite = attrs.evolve(parser.read(path), path=path)
    except PLUGIN_FAULTS as error:
        problems = getattr(error, "problems", ()) or [Problem(describe_error(error))]
        suite = Suite(path.stem, path=path, problems=problems)
    message = _("{other} has the same suite name.")
    clashes = [Problem(message.format(other=t.name), _("Rename one of them.")) for t in twins]
    return attrs.evolve(suite, problems=(*suite.problems, *clashes))


def parser_for(kernel: "Kernel", path: Path) -> Any:
    if parser := _parser(kernel, path):
        return parser
    suffixes = [s for parser in kernel.offers("parsers").values() for s in parser.suffixes]
    message = _("No parser reads {file}.").format(file=path.name)
    raise MarkschemeError(INVALID_ARGUMENT, f"{message} {suggest(path.suffix, suffixes)}")


def from_sources(kernel: "Kernel", kind: str, name: str, unknown: str) -> Any:
    """Return the `agent` or `skill` of that name from the first source that has it."""
    sources = [source for source in kernel.offers("agents").values() if hasattr(source, kind)]
    for source in sources:
        if (found := getattr(source, kind)(name)) is not None:
            return found
    known = [known for source in sources for known in getattr(source, f"{kind}_names", list)()]
    raise MarkschemeError(EVAL_NOT_FOUND, f"{unknown} {suggest(name, known)}")


def past_runs(kernel: "Kernel", suite: str | None) -> Iterator[Run]:
    stored = (store.runs(suite) for store in kernel.offers("stores").values())
    seen = set()
    for run in heapq.merge(*stored, key=lambda run: run.started, reverse=True):
        if run.id not in seen:
            seen.add(run.id)
            yield run


def runs_by_id(kernel: "Kernel", prefix: str) -> list[Run]:
    found = [run for store in kernel.offers("stores").values() for run in store.find(prefix)]
    return list({run.id: run for run in found}.values())


def find_runs(kernel: "Kernel", reference: str | Path) -> Sequence[Run]:
    suite, at, which = str(reference).rpartition("@")
    found: Sequence[Run]
    if at and which in ("latest", "previous"):
        back = which == "previous"
        found = list(itertools.islice(past_runs(kernel, suite), back, back + 1))
    elif paths := _existing(kernel, reference):
        readers = [store for store in kernel.offers("stores").values() if hasattr(store, "read")]
        found = [run for store in readers for run in store.read(paths[0])]
    elif len(found := runs_by_id(kernel, str(reference)) if reference else []) > 1:
        message = _("Several runs start with '{prefix}'. Give more of the ID.")
        hint = suggest("", (run.id for run in found))
        raise MarkschemeError(INVALID_ARGUMENT, f"{message.format(prefix=reference)} {hint}")
    if not found:
        message = _("There is no run '{name}'.").format(name=reference)
        hint = _("Give a run's ID, SUITE@latest, SUITE@previous or a log file.")
        if at and suite not in (files := suite_files(kernel)):
            hint = suggest(suite, files)
        raise MarkschemeError(EVAL_NOT_FOUND, f"{message} {hint}")
    return found


def _parser(kernel: "Kernel", path: Path) -> Any:
    parsers = kernel.offers("parsers").values()
    return next((parser for parser in parsers if path.suffix.lower() in parser.suffixes), None)


def _existing(kernel: "Kernel", reference: str | Path) -> list[Path]:
    places = (Path(reference).absolute(), (kernel.workspace or Path.cwd()) / reference)
    return [path for path in places if os.path.isfile(path)][:1]
