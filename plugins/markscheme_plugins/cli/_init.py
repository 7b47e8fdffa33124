"""`markscheme init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from markscheme.messages import _

from ..authoring.starter import write_net_starter, write_starter
from . import _options
from ._terminal import out


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help=_("Where to write it."), show_default=False)
    ] = Path(),
    net: Annotated[
        bool, typer.Option("--net", help=_("Write only docs/evals/README.md, for command cases."))
    ] = False,
    as_json: _options.Json = False,
) -> None:
    """Write a starter workspace. Nothing is overwritten."""
    starter = write_net_starter(folder) if net else write_starter(folder)
    if as_json:
        out.json({"written": starter.written, "kept": starter.kept, "model": starter.model})
        return
    for name in starter.written:
        out.line(_("wrote {file}").format(file=name))
    for name in starter.kept:
        out.line(_("kept {file}, which was already there").format(file=name), "dim")
    out.line(f"\n{starter.note}")
    where = [] if folder == Path() else ["-C", str(folder)]
    command = shlex.join(["markscheme", *where, "net" if net else "eval"])
    out.line(_("Next: {command}").format(command=command))
