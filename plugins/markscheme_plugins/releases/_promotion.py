"""The runs that `promote` makes before it asks the gate for the last time."""

import shlex
from collections.abc import Awaitable, Callable

import attrs

import markscheme as ms
from markscheme.messages import _

from ._freezing import not_at_hand
from ._gate import consider
from ._store import Store
from .values import Admission, Version

Evaluate = Callable[[str, Version], Awaitable[ms.Run]]
STOPPED = "STOPPED"


def stopped() -> ms.MarkschemeError:
    return ms.MarkschemeError(STOPPED, _("The run was stopped, and nothing has changed."))


async def earn_verdicts(
    kernel: ms.Kernel, store: Store, version: Version, evaluate: Evaluate, without_baseline: bool
) -> tuple[Admission | None, int | None]:
    """Run what the gate lacks.

    Returns a refusal that no run could lift, if there is one, and the current version's number if
    it is excused from being the baseline.
    """

    async def ask_gate() -> Admission:
        return await consider(kernel, store, await store.state(version.agent), version)

    async def run(found: Admission, of: Version) -> None:
        assert found.gate
        if (await evaluate(found.gate.suite, of)).status == "stopped":
            raise stopped()

    if (found := await ask_gate()).needs == "verdict":
        if gone := await not_at_hand(kernel, version):
            reason = _("{reason} It can't be evaluated. {gone}").format(
                reason=found.reason, gone=gone
            )
            command = f"markscheme version add {shlex.quote(version.agent)}"
            found = attrs.evolve(found, cause="code_gone", reason=reason, next_command=command)
            return None if found.admitted else found, None
        await run(found, version)
        found = await ask_gate()
    if found.needs == "baseline":
        current = await store.find(f"{version.agent}@current")
        if not await not_at_hand(kernel, current):
            await run(found, current)
        elif without_baseline:
            return None, current.number
    return None, None
