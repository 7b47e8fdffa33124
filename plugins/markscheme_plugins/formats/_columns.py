"""The columns of a table of cases, whatever file it is in: their titles, and a row as a case."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import attrs

import markscheme as ms
from markscheme.messages import _, excerpt, nearest, suggest

NEAR_THRESHOLD = 0.8

# Each column's titles. The first is the one that is written.
TITLES: Mapping[str, Sequence[str]] = {
    "id": ("ID",),
    "name": ("Name",),
    "prompt": ("Prompt",),
    "expected": ("Output", "Expected", "Expected output", "Expected answer"),
    "type": ("Output type", "Type"),
    "threshold": ("Threshold",),
    "scope": ("Scope",),
    "tags": ("Tags",),
}

DECIDE_RESULTS = ("type", "threshold", "scope")
# Any other text is passed on as it was written, for the kernel to report.
_SCOPES: Mapping[str, Any] = {"": "fail", "fail": "fail", "warn": "warn", "info": "info"}
_NUMBER = re.compile(r"\+?((?:\d{1,20}(?:[.,]\d{0,40})?|[.,]\d{1,40})(?:[eE][-+]?\d{1,3})?)\s*(%?)")
_DECORATION = re.compile(r"[\s*_`-]+")


def _wrong(field: str, value: str, message: str, hint: str) -> ms.Problem:
    """Return a problem whose message shows `{value}` as it was written."""
    shown = excerpt(value, 80)
    return ms.Problem(message.format(value=shown), hint, field=field, value=shown)


def read_threshold(text: str) -> float | None:
    """Read `0.85`, `0,85` or `85%`. None if it isn't a number above 0 and at most 1."""
    if not (match := _NUMBER.fullmatch(text.strip())):
        return None
    value = float(Decimal(match[1].replace(",", ".")) / (100 if match[2] else 1))
    return value if 0 < value <= 1 else None


@attrs.frozen
class Header:
    """Where each known column is, and where the `others` are."""

    places: Mapping[str, int]
    others: Mapping[int, str]
    problems: Sequence[ms.Problem]
    warnings: Sequence[ms.Problem]


def read_header(
    cells: Sequence[str],
    required: Sequence[str],
    titles: Mapping[str, Sequence[str]] = TITLES,
    decisive: Sequence[str] = DECIDE_RESULTS,
) -> Header:
    """A plain misspelling of a `decisive` column is a problem; of any other, a warning."""
    columns = {fold_title(title): column for column, names in titles.items() for title in names}
    places, others = dict[str, int](), dict[int, str]()
    problems, warnings = list[ms.Problem](), list[ms.Problem]()
    for index, title in enumerate(cells):
        if not (column := columns.get(fold_title(title), "")):
            others[index] = title
        elif (first := places.setdefault(column, index)) != index:
            hint = _("It means the same as '{title}'. Keep one.").format(title=cells[first])
            problems.append(_wrong(column, title, _("The column '{value}' is repeated."), hint))
    absent = {title: column for title, column in columns.items() if column not in places}
    for column in required:
        if column not in places:
            problems.append(_missing(column, titles[column], list(others.values())))
    for title in others.values():
        meant, surely = _misspelling(fold_title(title), list(absent))
        if meant and (column := absent[meant]) not in required:
            hint = _("Did you mean '{name}'? If not, give it a title less like that.")
            hint = hint.format(name=meant.capitalize())
            found = _wrong(column, title, _("Unknown column '{value}'."), hint)
            (problems if surely and column in decisive else warnings).append(found)
    return Header(places, others, problems, warnings)


def fold_title(title: str) -> str:
    return _DECORATION.sub(" ", title).strip().casefold()


def _misspelling(title: str, known: Sequence[str]) -> tuple[str | None, bool]:
    """The title that was probably meant, and whether that is beyond doubt: `Score` is a word."""
    shuffled = (name for name in known if len(name) == len(title) and sorted(name) == sorted(title))
    if meant := next(shuffled, None) or nearest(title, known, cutoff=0.85):
        return meant, True
    return nearest(title, known, cutoff=0.75), False


def _missing(column: str, titles: Sequence[str], others: Sequence[str]) -> ms.Problem:
    message = _("The column '{title}' is missing.").format(title=titles[0])
    if titles == TITLES["expected"]:
        message = _("The column 'Expected' (or 'Output') is missing.")
    for title in titles:
        if written := nearest(title, others, cutoff=0.7):
            hint = _("Did you mean '{name}' by '{written}'?").format(name=title, written=written)
            return ms.Problem(message, hint, field=column, value=written)
    return ms.Problem(message, _("Add it to the header."), field=column, value=titles[0])


class CaseReader:
    """Makes cases of rows, and gathers the `problems` that the kernel couldn't word as written."""

    def __init__(self, kernel: ms.Kernel, near: str) -> None:
        self.problems: list[ms.Problem] = []
        self._kernel, self._near = kernel, near
        # Rows repeat a few types and thresholds, so they share their checks.
        self._checks: dict[tuple[str, str], tuple[tuple[ms.Check], list[ms.Problem]]] = {}

    def case(self, row: Mapping[str, str], line: int, **fields: Any) -> ms.Case:
        """`row` has the text of each column that is there; `fields` are more of the case's."""
        key = (row.get("type", ""), row.get("threshold", ""))
        if key not in self._checks:
            self._checks[key] = self._read_check(*key)
        checks, problems = self._checks[key]
        for problem in problems:
            self.problems.append(attrs.evolve(problem, line=line, case=row["id"]))
        tags, scope = row.get("tags"), row.get("scope", "")
        return ms.Case(
            row["id"],
            row["prompt"],
            expected=row.get("expected", ""),
            checks=checks,
            scope=_SCOPES.get(scope.casefold(), scope),
            name=row.get("name", ""),
            tags=[tag for part in tags.split(",") if (tag := part.strip())] if tags else (),
            line=line,
            **fields,
        )

    def _read_check(self, kind: str, written: str) -> tuple[tuple[ms.Check], list[ms.Problem]]:
        problems = []
        near = kind.casefold() in ("", "near")
        scorer = self._near if near else scorer_named(self._kernel, kind)
        if scorer is None:
            hint = suggest(kind, ["Near", *scorers_for_users(self._kernel)])
            hint = " ".join([hint, *self._broken_plugins])
            problems.append(
                _wrong("type", self._kernel.mask(kind), _("Unknown type '{value}'."), hint)
            )
        threshold = NEAR_THRESHOLD if near else None
        if written and scorer != "exact" and (threshold := read_threshold(written)) is None:
            message = _("The threshold '{value}' is not a number above 0 and at most 1.")
            hint = _("Write it as 0.85 or 85%, or leave it empty.")
            problems.append(_wrong("threshold", self._kernel.mask(written), message, hint))
        # A row of an unknown type is read as Near, so that its other problems are found too.
        return (ms.Check(scorer or self._near, threshold=threshold),), problems

    @functools.cached_property
    def _broken_plugins(self) -> list[str]:
        text = _("Plugin {plugin}: {problem}")
        plugins = self._kernel.plugins()
        return [text.format(plugin=p.name, problem=fault) for p in plugins for fault in p.problems]


def scorer_named(kernel: ms.Kernel, written: str) -> str | None:
    """Return the name of the scorer that is meant, in whatever letter case it was written."""
    if written in (offered := kernel.offers("scorers")):
        return written
    return next((name for name in offered if name.casefold() == written.casefold()), None)


def scorers_for_users(kernel: ms.Kernel) -> list[str]:
    offered = kernel.offers("scorers")
    return [name for name, kind in offered.items() if not getattr(kind, "internal", False)]


def cells_of(case: ms.Case, near: str) -> Iterator[tuple[str, str]]:
    """Yield each column's text, for a case with one check."""
    check = case.checks[0]
    kind, threshold = check.scorer, check.threshold
    if kind == "exact":
        kind, threshold = "Exact", None
    elif kind == near and threshold is not None:
        kind, threshold = "Near", None if threshold == NEAR_THRESHOLD else threshold
    yield from (("id", case.id), ("name", case.name))
    yield from (("prompt", case.prompt), ("expected", case.expected))
    yield from (("type", kind), ("threshold", "" if threshold is None else str(threshold)))
    yield from (("scope", case.scope.capitalize()), ("tags", ", ".join(case.tags)))
