"""The `secrets` filter."""

import markscheme as ms

from ._filter import Secrets
from ._settings import Settings


class _ReadVariablesAgain:
    """A host program may set or change a key after it has made its kernel."""

    async def before_run(self, start: ms.RunStarted, calls: object, context: ms.Context) -> None:
        if isinstance(secrets := context.kernel.offers("filters").get("secrets"), Secrets):
            secrets.add_variables()


@ms.hookimpl
def markscheme_settings() -> dict[str, type]:
    return {"secrets": Settings}


@ms.hookimpl
def markscheme_filters(kernel: ms.Kernel) -> dict[str, Secrets]:
    return {"secrets": Secrets(kernel.setting("secrets") or Settings(), kernel)}


@ms.hookimpl
def markscheme_policies() -> dict[str, object]:
    return {"secrets": _ReadVariablesAgain()}
