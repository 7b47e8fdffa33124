"""The `retrieved` and `grounded` scorers."""

import markscheme as ms

from ._grounded import Grounded
from ._retrieved import Retrieved


@ms.hookimpl
def markscheme_scorers() -> dict[str, type]:
    return {"retrieved": Retrieved, "grounded": Grounded}
