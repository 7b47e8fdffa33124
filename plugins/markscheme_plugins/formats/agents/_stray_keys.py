"""Keys that the runner would refuse, where the remedy lies outside that runner's own options."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

import markscheme as ms
from markscheme.messages import _, excerpt, nearest

from ..._plumbing.front_matter import FrontMatter

DEFAULT_RUNNER = "session"


def reject_stray_keys(
    front: FrontMatter, runner: str, own_keys: Collection[str], kernel: ms.Kernel
) -> None:
    """`runner` is as written, so it may be empty. `own_keys` are those that every agent has."""
    runners = kernel.offers("runners")
    if (kind := runners.get(runner or DEFAULT_RUNNER)) is None:
        return
    options = _options(kind)
    if any(option.kind is option.VAR_KEYWORD for option in options.values()):
        return
    for key in front.keys:
        if key in own_keys or key in options:
            continue
        if not runner and (needed := _runner_that_needs(key, runners)):
            message = _("'{key}' has no effect without a runner.")
            hint = _("Add 'runner: {name}'.").format(name=needed)
        elif (meant := nearest(key, [*own_keys, *options])) in own_keys:
            message, hint = (
                _("Unknown key '{key}'."),
                _("Did you mean '{name}'?").format(name=meant),
            )
        else:
            continue
        front.reject(key, key, message.format(key=excerpt(key, 80)), hint)


def _runner_that_needs(key: str, runners: Mapping[str, Any]) -> str | None:
    for name, kind in runners.items():
        if (option := _options(kind).get(key)) and option.default is option.empty:
            return name
    return None


def _options(kind: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters
