"""`markscheme serve`."""

from typing import Annotated

import typer

from markscheme.messages import _

from .. import service
from ._signals import INTERRUPTED, stop_on_signal
from ._terminal import out, reserve_output


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help=_("The address to listen on."))] = service.DEFAULT_HOST,
    port: Annotated[
        int, typer.Option(help=_("The port, or 0 for any free one."))
    ] = service.DEFAULT_PORT,
) -> None:
    """Serve the workspace over HTTP."""
    reserve_output()
    with stop_on_signal() as stop:
        service.serve(context.obj, host, port, on_ready=_announce, stop=stop)
    raise typer.Exit(INTERRUPTED)


def _announce(url: str, made_token: str | None) -> None:
    # Scripts read these lines, so they are not translated.
    out.line(f"Serving at {url}")
    if made_token:
        out.line(f"Token: {made_token}")
