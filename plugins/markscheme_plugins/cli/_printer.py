"""A run as text or JSON, whether it is happening or past."""

import json
from collections.abc import Iterator

import markscheme as ms
from markscheme.messages import ngettext

from .._plumbing import wording
from .._plumbing.inert import one_line
from ._terminal import Span, out

_MARK_STYLES = {"pass": "green", "fail": "red", "warn": "yellow", "info": "blue", "error": "red"}
_STATUS_STYLES = {"passed": "green", "failed": "red"}
_INDENT = " " * 4


class RunPrinter:
    """Prints results as they come. As a recorder, it follows a live run."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._causes = wording.Causes()
        self._several_agents = self._repeated = False

    async def record(self, event: ms.Event) -> None:
        if isinstance(event, ms.RunStarted):
            self.begin(event)
        elif isinstance(event, ms.ResultScored):
            self.result(event.result)

    def replay(self, run: ms.Run) -> None:
        self.begin(run.start)
        for result in run.results:
            self.result(result)
        self.summary(run)

    def begin(self, start: ms.RunStarted) -> None:
        self._several_agents, self._repeated = len(start.agents) > 1, start.repeat > 1
        if not self._quiet:
            text = ngettext("{n} case on {agents}", "{n} cases on {agents}", start.cases)
            about = text.format(n=start.cases, agents=", ".join(start.agents))
            out.spans((start.suite, "bold"), (f": {one_line(about)}", ""))

    def result(self, result: ms.Result) -> None:
        if self._quiet and result.status == "pass":
            return
        mark = (f"{wording.MARKS[result.status]} ", _MARK_STYLES[result.status])
        out.spans(mark, *self._headline(result))
        # The summary names what ended the run, and a cause needs no repeating on every line.
        news = bool(result.error and self._causes.add(result.error) and not result.error.fatal)
        for detail in wording.details(result, with_error=news):
            out.line(_INDENT + detail)

    def summary(self, run: ms.Run) -> None:
        if not self._quiet:
            out.line()
        status = (run.summary, _STATUS_STYLES.get(run.status, "yellow"))
        out.spans((f"{run.suite}: ", "bold"), status, (f" · {wording.totals(run)}", ""))
        for line in wording.explanations(run, self._causes):
            out.line("  " + line)
        out.line("  " + wording.run_label(run), "dim")

    def _headline(self, result: ms.Result) -> Iterator[Span]:
        yield one_line(result.case), ""
        if self._several_agents:
            yield f" [{one_line(result.agent)}]", ""
        if self._repeated:
            yield f" #{result.attempt}", ""
        if result.name:
            yield f"  {one_line(result.name)}", "dim"
        if result.error:
            yield "  " + wording.error_label(result.error), "red"
        for score in wording.graded_scores(result):
            yield "  " + score, ""


def print_run_json(run: ms.Run) -> None:
    """Print a run as one line of JSON, a result at a time, so that memory stays flat."""
    pieces = [json.dumps(run.as_json(results=False)).removesuffix("}"), ', "results": [']
    for number, result in enumerate(run.results):
        pieces += [", " if number else "", json.dumps(result.as_json())]
        if len(pieces) > 64:
            out.write("".join(pieces))
            pieces.clear()
    out.write("".join(pieces) + "]}\n")
