"""Refusing an audit that can't work, before anything is paid for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import markscheme as ms
from markscheme.messages import _, ngettext

_USES: dict[str, Literal["chat", "embed"]] = {"chat_model": "chat", "embedding_model": "embed"}
# Without its masking or its budget, an audit could leak or overspend.
_GUARDS = ("markscheme_filters", "markscheme_policies")


def require_no_problems(kernel: ms.Kernel, suite: ms.Suite) -> None:
    if problems := kernel.check(suite):
        text = ngettext("'{name}' has {n} problem.", "'{name}' has {n} problems.", len(problems))
        message = text.format(name=suite.name, n=len(problems))
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, message, problems)
    with refusing(kernel, suite):
        for plugin in kernel.plugins():
            for problem in plugin.problems:
                if any(hook in problem for hook in _GUARDS):
                    raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, f"{plugin.name}: {problem}")


@contextmanager
def refusing(kernel: ms.Kernel, suite: ms.Suite) -> Iterator[None]:
    """Make whatever a plugin raises the reason why the suite can't be audited."""
    try:
        yield
    except Exception as error:
        reason = kernel.mask(ms.describe_error(error))
        message = _("'{name}' can't be audited. {reason}").format(name=suite.name, reason=reason)
        raise ms.MarkschemeError(ms.EVAL_NOT_RUNNABLE, message) from None


def models_of(kernel: ms.Kernel, scorers: Sequence[Any]) -> dict[ms.ModelCall, Any]:
    """Return each kind of call that the scorers declare, with its backend."""
    found = {}
    for attribute, use in _USES.items():
        for reference in filter(None, (getattr(scorer, attribute, None) for scorer in scorers)):
            name = _model_name(kernel, reference)
            backend = kernel.backend(name.partition("/")[0])
            if not hasattr(backend, use):
                message = _("The backend of {model} has no `{use}`. Choose another model.")
                raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(model=name, use=use))
            vendor, free = getattr(backend, "vendor", None), getattr(backend, "free", False)
            found[ms.ModelCall(name, use=use, vendor=vendor, free=free)] = backend
    return found


def _model_name(kernel: ms.Kernel, reference: str) -> str:
    name = kernel.model(reference) or ""
    if all(name.partition("/")):
        return name
    if name:
        message = _("The model '{name}' names no backend. Write it as BACKEND/NAME.")
    else:
        message = _('No {role} model is set. Under [models], add {role} = "BACKEND/NAME".')
    raise ms.MarkschemeError(ms.INVALID_ARGUMENT, message.format(name=name, role=reference))


async def prepare(scorers: Sequence[Any], start: ms.RunStarted, context: ms.Context) -> None:
    """Have every policy, backend and scorer confirm that it can work, as before a run."""
    models = models_of(context.kernel, scorers)
    for policy in context.kernel.offers("policies").values():
        if hasattr(policy, "before_run"):
            await context.call(policy.before_run, start, list(models), context)
    for call, backend in models.items():
        if hasattr(backend, "prepare"):
            await context.call(backend.prepare, call.model.partition("/")[2], call.use, context)
    for scorer in scorers:
        if hasattr(scorer, "prepare"):
            await context.call(scorer.prepare, context)
