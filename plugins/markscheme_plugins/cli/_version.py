"""`markscheme version`."""

from typing import Annotated

import typer

from markscheme.messages import _

from . import _options, _releasing
from ._releasing import print_change, verdict_in_words, with_releases
from ._terminal import local_time, out

version = _releasing.group(_("Freeze an agent as a version, read versions, or make one current."))


@version.command()
def add(
    context: typer.Context,
    agent: _releasing.Agent,
    note: Annotated[str, typer.Option("--note", metavar="TEXT", help=_("What is new."))] = "",
    current: Annotated[bool, typer.Option("--current", help=_("Make it current too."))] = False,
    revision: Annotated[
        str | None,
        typer.Option("--revision", metavar="TEXT", help=_("An HTTP agent's, to spare asking it.")),
    ] = None,
    actor: _releasing.Actor = None,
    remote: _options.Remote = None,
    as_json: _options.Json = False,
) -> None:
    """Freeze an agent as the next version."""
    added, is_new, change = with_releases(
        context,
        lambda r: r.add_version(agent, note=note, current=current, revision=revision),
        actor,
    )
    if not as_json:
        text = _("added {name}") if is_new else _("{name} already has this content")
        out.line(text.format(name=added.name))
    if as_json or current:
        print_change(change, as_json, version=added.number, new=is_new)


@version.command("list")
def list_(
    context: typer.Context,
    agent: _releasing.Agent,
    remote: _options.Remote = None,
    as_json: _options.Json = False,
) -> None:
    """List an agent's versions."""
    status = with_releases(context, lambda releases: releases.status(agent))
    current = status.state.current
    if as_json:
        out.json(status.versions_as_json())
    elif not status.versions:
        out.line(_("No versions yet."))
    else:
        rows = [
            (
                row.version.name + (" " + _("(current)") if row.version.number == current else ""),
                local_time(row.version.created),
                row.version.actor,
                verdict_in_words(row),
                row.version.note,
            )
            for row in status.versions
        ]
        out.table(
            [(_("Version"), _("Added"), _("By"), _("Verdict"), _("Note")), *rows], titled=True
        )


@version.command()
def show(
    context: typer.Context,
    reference: _releasing.Reference,
    remote: _options.Remote = None,
    as_json: _options.Json = False,
) -> None:
    """Show what a version froze."""
    found = context.obj.mask(with_releases(context, lambda releases: releases.version(reference)))
    if as_json:
        out.json(found.as_json())
        return
    added = _("added {time} by {actor}").format(time=local_time(found.created), actor=found.actor)
    out.spans((found.name, "bold"), (f"  {added}  {found.note}".rstrip(), "dim"))
    if found.pin.commit:
        text = (
            _("commit {id}, with uncommitted changes")
            if found.pin.uncommitted
            else _("commit {id}")
        )
        out.line(text.format(id=found.pin.commit))
    out.line(found.as_text())


@version.command()
def diff(
    context: typer.Context,
    before: _releasing.Reference,
    after: Annotated[
        str | None,
        typer.Argument(metavar="AGENT@M", help=_("Without it, the agent's files as they are now.")),
    ] = None,
    remote: _options.Remote = None,
    as_json: _options.Json = False,
) -> None:
    """Show what changed between two versions."""
    lines = with_releases(context, lambda releases: releases.diff(before, after))
    if as_json:
        out.json({"before": before, "after": after, "diff": "\n".join(lines)})
    for line in [] if as_json else lines or [_("No difference.")]:
        out.line(line, {"+": "green", "-": "red"}.get(line[:1], ""))


@version.command()
def use(
    context: typer.Context,
    reference: _releasing.Reference,
    actor: _releasing.Actor = None,
    remote: _options.Remote = None,
    as_json: _options.Json = False,
) -> None:
    """Make a version current, if the gate admits it."""
    print_change(with_releases(context, lambda releases: releases.use(reference), actor), as_json)
