"""All the mocks of a suite and its cases, for `check` and for a run."""

from collections.abc import Iterable

import markscheme as ms

from .mocks import KEY, BadMock, read_mocks


def check_mocks(
    suite: ms.Suite, cases: Iterable[ms.Case], kernel: ms.Kernel
) -> tuple[set[str], list[ms.Problem]]:
    """Return the names that are mocked, and a problem for each `mock_tools` that is malformed."""
    file = kernel.relative(suite.path) if suite.path else None
    written = [(suite.settings.get(KEY), file, suite.lines.get(KEY), "")]
    written += [(c.metadata[KEY], c.file or file, c.line, c.id) for c in cases if KEY in c.metadata]
    names, problems = set[str](), []
    for mocks, file, line, case in written:
        try:
            names.update(read_mocks(mocks))
        except BadMock as error:
            message = f"{case}: {error}" if case and not line else str(error)
            problems.append(ms.Problem(message, file=file, line=line, case=case or None, field=KEY))
    return names, problems
