"""Reading a dataset."""

import csv
import io
import json
from pathlib import Path

import attrs

import markscheme as ms

from ..._plumbing.files import read_text
from .._columns import TITLES, CaseReader, read_header
from .._ids import content_id

_TITLES = {**TITLES, "prompt": ("Prompt", "Input", "Question"), "criteria": ("Criteria",)}


def read_suite(path: Path, kernel: ms.Kernel, *, linked: bool) -> ms.Suite:
    try:
        text = io.StringIO(read_text(path, kernel), newline="")
    except ms.MarkschemeError as error:
        return ms.Suite(path.stem, path=path, problems=error.problems)
    if path.suffix == ".jsonl":
        records = list(enumerate(map(json.loads, text), 1))
    else:
        rows = csv.DictReader(text, delimiter="\t" if path.suffix == ".tsv" else ",")
        records = [(rows.line_num, record) for record in rows]
    reader, cases = CaseReader(kernel, "judge"), []
    for line, record in records:
        header, cells = read_header(list(record), ["prompt"], _TITLES), list(record.values())
        row = {column: cells[at] for column, at in header.places.items()}
        given = {name: cells[at] for at, name in header.others.items()}
        row["id"] = row.get("id") or content_id(row["prompt"], given)
        case = reader.case(row, line, vars=given, file=kernel.relative(path))
        cases.append(attrs.evolve(case, checks=()) if linked else case)
    return ms.Suite(path.stem, cases, path=path, problems=reader.problems)
