"""Finding the dataset that `cases:` names."""

import os
from pathlib import Path

import markscheme as ms
from markscheme.messages import _


def linked_file(link: str, suite: Path, kernel: ms.Kernel) -> Path:
    """Return where a link leads. Raises `ValueError` with a message about `{value}`, and a hint."""
    folder, workspace = Path(os.path.realpath(suite.parent)), kernel.workspace
    # A suite that is itself a symbolic link in the workspace is still one of its suites.
    confined = workspace and any(
        place.is_relative_to(workspace) for place in (folder, Path(os.path.abspath(suite)))
    )
    written = link.replace("\\", "/").replace("\0", "\ufffd")
    places = [Path(os.path.realpath(base / written)) for base in (folder, workspace) if base]
    allowed = [p for p in places if not (confined and workspace) or p.is_relative_to(workspace)]
    if found := next(filter(os.path.isfile, allowed), None):
        return found
    if places[0] not in allowed or any(map(os.path.isfile, places)):
        raise ValueError(_("'{value}' is outside the workspace."), _("Move the file into it."))
    hint = _("Write a list of cases, or a dataset's path from the suite's folder or the workspace.")
    raise ValueError(_("There is no file '{value}'."), hint)
