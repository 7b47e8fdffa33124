"""Reading a file of labelled answers."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

import markscheme as ms
from markscheme.messages import _, ngettext

from ..._plumbing.columns import Header, fold_title, read_header
from ..._plumbing.records import Record, RecordFile, Sheet, read_records
from ..._plumbing.spelt_json import as_text

COLUMNS = ("id", "prompt", "expected", "answer", "label")
_TITLES: dict[str, Sequence[str]] = {column: (column,) for column in COLUMNS}
_TITLES["expected"] = ("expected", "expected answer", "expected output")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_CORRECT = ("true", "t", "1", "1.0", "1,0", "yes", "y", "pass", "passed", "correct", "right")
_WRONG = ("false", "f", "0", "0.0", "0,0", "no", "n", "fail", "failed", "incorrect", "wrong")
_LABELS = dict.fromkeys(_CORRECT, True) | dict.fromkeys(_WRONG, False)


@attrs.frozen(kw_only=True)
class Row:
    """`label` is whether the answer is correct."""

    line: int
    id: str
    prompt: str
    expected: str
    answer: str
    label: bool


@attrs.frozen
class Labelled:
    file: str
    rows: Sequence[Row]
    unlabelled: int


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".jsonl", ".csv", ".tsv"):
        message = _("{file} must end in .jsonl, .csv or .tsv.").format(file=path)
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message)


def open_records(path: Path, kernel: ms.Kernel) -> RecordFile:
    check_suffix(path)
    return read_records(path, kernel, lambda cells: len({*map(fold_title, cells)} & {*COLUMNS}))


def read_labelled(path: Path, kernel: ms.Kernel) -> Labelled:
    """Raises `INVALID_ARGUMENT` with every problem in the file."""
    file, rows, unlabelled = open_records(path, kernel), list[Row](), 0
    if line := file.line_past(most := kernel.config.limits.cases):
        message = _("The file has more than {most:,} rows.").format(most=most)
        file.report(ms.Problem(message, _("Split it, or raise limits.cases.")), line)
        raise unusable(file.name, file.problems)
    headers: dict[tuple[str, ...], Header] = {}
    for record in file:
        if record.names not in headers:
            headers[record.names] = _read_titles(record.names, file, record.line)
        if (header := headers[record.names]).problems:
            continue
        values = _as_written(record, file)
        cells = {name: as_text(values[at]) for name, at in header.places.items()}
        if not (written := cells.get("label", "").strip()):
            unlabelled += 1
        elif (label := _LABELS.get(written.casefold())) is None:
            file.report(_unknown_label(file.shown(written)), record.line)
        else:
            texts = {name: cells.get(name, "") for name in COLUMNS if name != "label"}
            rows.append(Row(line=record.line, label=label, **texts))
    if not rows and not file.problems:
        message = _("No row has a label.") if unlabelled else _("The file has no rows.")
        hint = _("Give each a prompt, the answer expected, an answer, and a label: true or false.")
        file.report(ms.Problem(message, hint, field="label"), None)
    if file.problems:
        raise unusable(file.name, kernel.mask(file.problems))
    for warning in file.warnings:
        kernel.notify(_("warning: {warning}").format(warning=warning))
    return Labelled(file.name, rows, unlabelled)


def unusable(file: str, problems: Sequence[ms.Problem]) -> ms.MarkschemeError:
    text = ngettext("{file} has {n} problem.", "{file} has {n} problems.", len(problems))
    message = text.format(file=file, n=len(problems))
    return ms.MarkschemeError(ms.INVALID_ARGUMENT, message, problems)


def _read_titles(names: Sequence[str], file: RecordFile, line: int) -> Header:
    """A sheet's titles are on its header's line. In JSONL each row has its own."""
    required = ["prompt", "answer"]
    if isinstance(file, Sheet):
        required, line = [*required, "label"], file.header.line
    header = read_header(names, required, _TITLES, decisive=("expected", "label"))
    for problem in header.problems:
        file.report(problem, line)
    return header


def _as_written(record: Record, file: RecordFile) -> Sequence[Any]:
    """Put back a cell's CRs, unless the row ends in one: then an editor made them, not an agent."""
    text = file.text[record.start : record.end]
    if not isinstance(file, Sheet) or "\r" not in text or not re.search(r"[^\r]\n\Z", text):
        return record.values
    breaks = iter(_LINE_BREAK.findall(text))
    return [_LINE_BREAK.sub(lambda _found: next(breaks), cell) for cell in record.values]


def _unknown_label(shown: str) -> ms.Problem:
    message = _("Unknown label '{value}'.").format(value=shown)
    hint = _("Write true or false, 1 or 0, yes or no, pass or fail, or correct or incorrect.")
    return ms.Problem(message, hint, field="label", value=shown)
