"""An agent's tool calls, as the scorers that grade them see them."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import markscheme as ms
from markscheme.messages import _, excerpt

# What stands where a filter hid something. The digest tells one hidden text from another.
_HIDDEN = re.compile(r"\[(?:secret|masked):[^:\[\]]{1,64}:\w{12}\]")
_WITHHELD = "[withheld]"


def reports_calls(answer: ms.Answer) -> bool:
    return any(each.tools_reported for each in answer.so_far)


def require_report(answer: ms.Answer) -> None:
    """Silence is not the same as no calls: it would pass every check that forbids one."""
    if not reports_calls(answer):
        message = _(
            "The agent doesn't report its tool calls, so they can't be checked. A Python agent "
            "returns Answer(text, tool_calls=[…]), with an empty list if it called none. An HTTP "
            "agent needs a tool_calls path in its file."
        )
        raise ms.AttemptError("no_tool_calls", message)


def arguments_of(call: ms.ToolCall) -> Any:
    """Frameworks often hand over the model's JSON as text."""
    if isinstance(call.arguments, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(call.arguments)
    return ms.to_data(call.arguments)


def holds(given: Any, wanted: Any) -> bool:
    """Whether `given` is `wanted`, but for more keys in any mapping. 1 is 1.0, and is not true."""
    if isinstance(wanted, Mapping):
        return isinstance(given, Mapping) and all(
            key in given and holds(given[key], value) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        alike = isinstance(given, list) and len(given) == len(wanted)
        return alike and all(map(holds, given, wanted))
    return given is wanted if bool in (type(given), type(wanted)) else bool(given == wanted)


def may_hold(given: Any, wanted: Any) -> bool:
    """Whether `given` holds `wanted`, or might if nothing in it were masked or withheld."""
    if isinstance(given, str):
        return given == wanted or _may_hide(given, wanted)
    if isinstance(wanted, Mapping) and isinstance(given, Mapping):
        return all(
            any(may_hold(name, key) and may_hold(item, value) for name, item in given.items())
            for key, value in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(given, list):
        return len(given) == len(wanted) and all(map(may_hold, given, wanted))
    return holds(given, wanted)


def _may_hide(given: str, wanted: Any) -> bool:
    if given.startswith(_WITHHELD):
        return True
    if len(in_view := _HIDDEN.split(given)) == 1:
        return False
    if not isinstance(wanted, str):  # a masked number is text, and so is JSON that masking broke
        return True
    if _HIDDEN.split(wanted) == in_view and _kinds(wanted) == _kinds(given):
        return False  # they were masked alike, so their digests have decided
    return wanted.startswith(in_view[0]) and wanted.endswith(in_view[-1])


def _kinds(text: str) -> list[str]:
    return [placeholder.rpartition(":")[0] for placeholder in _HIDDEN.findall(text)]


def called(calls: Sequence[ms.ToolCall]) -> str:
    """Say which tools were called, for a reason."""
    if not calls:
        return _("The agent called no tool.")
    names = excerpt(", ".join(call.name for call in calls), 300)
    return _("The agent called: {names}.").format(names=names)
