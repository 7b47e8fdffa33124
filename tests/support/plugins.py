"""Small plugins and suites for steering the kernel."""

import types

import attrs

import markscheme as ms


def plugin(name="test", **offers):
    """A plugin module, such as `plugin(scorers={"mine": Mine})`. A function is the hook itself."""
    module = types.ModuleType(name)
    for hook, offered in offers.items():
        function = offered if callable(offered) else _returning(offered)
        setattr(module, f"markscheme_{hook}", ms.hookimpl(function))
    return module


def _returning(offered):
    return lambda: offered


@attrs.frozen
class Number:
    """Scores an answer with the number that it is."""

    async def score(self, case, answer, context):
        return ms.Score(float(answer.text), f"it says {answer.text}")


class Events:
    """A recorder that keeps what it gets."""

    def __init__(self):
        self.seen = []

    async def record(self, event):
        self.seen.append(event)

    @property
    def results(self):
        return [event.result for event in self.seen if isinstance(event, ms.ResultScored)]


async def echo(prompt):
    return prompt


def echo_suite(count=1, **fields):
    """A suite that `echo` passes."""
    cases = [
        ms.Case(f"c{n}", f"p{n}", expected=f"p{n}", checks=[ms.Check("exact")])
        for n in range(count)
    ]
    return ms.Suite("echo", cases, **fields)


def scored_by(scorer, count=1, **check):
    """A plugin that offers `scorer`, and a suite that uses it."""
    cases = [ms.Case(f"c{n}", f"p{n}", checks=[ms.Check("mine", **check)]) for n in range(count)]
    return plugin(scorers={"mine": scorer}), ms.Suite("mine", cases)
