"""What a view of a run needs that the run's totals don't hold."""

from typing import Any

from .._plumbing.wording import Causes
from .browsing import ResultIndex

__all__ = ["digest_of"]


def digest_of(index: ResultIndex) -> dict[str, Any]:
    """Return the `tags` of results of any scope, and the commonest `causes` of errors.

    What ended the run is its own `error`, and is not named again. `other_causes` counts the rest.
    """
    causes = Causes()
    for place in index.places(statuses=["error"]):
        if error := index.run.results[place].error:
            causes.add(error)
    common, others = causes.commonest(index.run.error)
    return {
        "tags": sorted({tag for row in index.rows for tag in row.tags}),
        "causes": [{"kind": kind, "message": text, "count": n} for (kind, text), n in common],
        "other_causes": others,
    }
