"""Freezing an agent, and telling whether the code that a version was pinned to is still there."""

import asyncio

import attrs

import markscheme as ms
from markscheme.messages import _

from ._code import pin_code
from ._real_runs import answer_once
from .values import Pin, Version

_PROBE = "ping"


async def freeze(kernel: ms.Kernel, name: str, revision: str | None) -> tuple[ms.Agent, Pin]:
    """Return the agent as it is now, with nothing left that points at a file."""
    agent = await asyncio.to_thread(kernel.agent, name)
    model = agent.model
    if getattr(kernel.runner(agent), "calls_model", False):
        model = kernel.model(model or "default")
        if model is None:
            message = _("'{name}' has no model. Set `model` in its file, or models.default.")
            raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(name=name))
    skills = [attrs.evolve(skill, path=None) for skill in agent.skills]
    frozen = attrs.evolve(agent, model=model, skills=skills, path=None, lines={})
    if reports_revision(agent):
        return frozen, Pin(revision=revision or await _ask_for_revision(kernel, agent))
    if revision:
        message = _("'{name}' has no `revision` path, so a revision can't be checked.")
        raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(name=name))
    return frozen, await _code_now(kernel, agent)


def reports_revision(agent: ms.Agent) -> bool:
    return bool(agent.options.get("revision"))


async def code_differs(kernel: ms.Kernel, version: Version) -> str | None:
    """Say how the workspace's code differs from the version's, if it does."""
    pin = version.pin
    if pin.code is None or (await _code_now(kernel, version.snapshot)).code == pin.code:
        return None
    message = _("The code has changed since {name} was added.").format(name=version.name)
    if not pin.commit:
        return message
    where = _("It was commit {commit}, with uncommitted changes.") if pin.uncommitted else ""
    return f"{message} {(where or _('It was commit {commit}.')).format(commit=pin.commit[:12])}"


def revision_differs(version: Version, answer: ms.Answer) -> str | None:
    """Say how the service that gave this answer differs from the version's, if it does."""
    # A blocked prompt never reached the service.
    reached = not any(refusal.action == "prompt" for refusal in answer.refusals)
    found = answer.metadata.get("revision")
    if version.pin.revision in (None, found) or not reached:
        return None
    message = _("The service reports revision {found}, and {name} is revision {pinned}.")
    return message.format(found=found, name=version.name, pinned=version.pin.revision)


async def not_at_hand(kernel: ms.Kernel, version: Version) -> str | None:
    """Say why a version can't be run as it was, if it can't. A service is sent one request."""
    if version.pin.revision is None:
        return await code_differs(kernel, version)
    result = await answer_once(kernel, version.as_agent(), _PROBE)
    # A service that is down says nothing of its revision, and must not excuse a baseline.
    return None if result.error else revision_differs(version, result.answers[0])


async def _code_now(kernel: ms.Kernel, agent: ms.Agent) -> Pin:
    own_hash = getattr(kernel.runner(agent), "code_fingerprint", None)
    if not callable(own_hash):
        return Pin()
    return await asyncio.to_thread(lambda: pin_code(kernel, own_hash(agent, kernel) or ""))


async def _ask_for_revision(kernel: ms.Kernel, agent: ms.Agent) -> str:
    result = await answer_once(kernel, agent, _PROBE)
    if result.error or not (revision := result.answers[0].metadata.get("revision")):
        message = _("'{name}' didn't report its revision. {reason} Give it with --revision.")
        text = message.format(name=agent.name, reason=result.reason)
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, text)
    return str(revision)
