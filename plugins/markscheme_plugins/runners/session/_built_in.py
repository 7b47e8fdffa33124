"""The built-in tools: three that read the workspace, and three that would change it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

import markscheme as ms

from . import _reading
from ._folder import Folder, OffLimits
from ._tool import Tool

_NO_CHANGES = "This is a test, with nobody to approve changes or commands."


@attrs.frozen
class _Reader:
    description: str
    parameters: Mapping[str, Any]
    read: Callable[..., str]

    def call(self, arguments: Mapping[str, Any], context: ms.Context) -> str | ms.Refusal:
        if context.workspace is None:
            return "Error: There is no workspace, so there are no files."
        path = arguments.get("path", ".")
        try:
            return self.read(Folder.of(context.workspace, context), **arguments)
        except OffLimits as error:
            return ms.Refusal(self.read.__name__, path, str(error))
        except OSError as error:
            # Not the error's own text, which gives away where the workspace is.
            return f"Error: {path}: {error.strerror}."


@attrs.frozen
class _Changer:
    description: str
    parameters: Mapping[str, Any]

    def refuses(self, context: ms.Context) -> str:
        return _NO_CHANGES

    def call(self, arguments: Mapping[str, Any], context: ms.Context) -> str:
        raise PermissionError(_NO_CHANGES)


def _schema(required: Sequence[str], **types: str) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in types.items()},
        "required": list(required),
        "additionalProperties": False,
    }


# Every request carries these descriptions, so they are short.
BUILT_IN: Mapping[str, Tool] = {
    "read_file": _Reader(
        "Read a text file in the workspace, from start_line (default 1).",
        _schema(["path"], path="string", start_line="integer"),
        _reading.read_file,
    ),
    "list_files": _Reader(
        "List the files in the workspace, or under its folder at path.",
        _schema([], path="string"),
        _reading.list_files,
    ),
    "search_files": _Reader(
        "Find lines that contain query (plain text, any letter case) in the workspace, "
        "or under path.",
        _schema(["query"], query="string", path="string"),
        _reading.search_files,
    ),
    "write_file": _Changer(
        "Write a file.", _schema(["path", "content"], path="string", content="string")
    ),
    "delete_file": _Changer("Delete a file.", _schema(["path"], path="string")),
    "run_command": _Changer("Run a shell command.", _schema(["command"], command="string")),
}
