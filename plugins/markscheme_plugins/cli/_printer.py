"""A run as text or JSON, whether it is happening or past."""

import json
from collections import Counter
from collections.abc import Iterator

import markscheme as ms
from markscheme.messages import _, excerpt, ngettext

from .._plumbing.figures import against, money, seconds
from ._terminal import Span, one_line, out

_MARKS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "warn": ("⚠", "yellow"),
    "info": ("ℹ", "blue"),
    "error": ("!", "red"),
}
_STATUS_STYLES = {"passed": "green", "failed": "red"}
_MOST_CAUSES = 5
_MOST_REASON_LINES = 12
_INDENT = " " * 4


class RunPrinter:
    """Prints results as they come. As a recorder, it follows a live run."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._causes: Counter[tuple[str, str]] = Counter()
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
        mark, style = _MARKS[result.status]
        out.spans((f"{mark} ", style), *self._headline(result))
        for detail in self._details(result):
            out.line(_INDENT + detail)

    def summary(self, run: ms.Run) -> None:
        if not self._quiet:
            out.line()
        status = (run.summary, _STATUS_STYLES.get(run.status, "yellow"))
        out.spans((f"{run.suite}: ", "bold"), status, (" · " + " · ".join(_totals(run)), ""))
        for line in self._explanations(run):
            out.line("  " + one_line(line))
        out.line("  " + _("run {id}").format(id=run.id), "dim")

    def _headline(self, result: ms.Result) -> Iterator[Span]:
        yield one_line(result.case), ""
        if self._several_agents:
            yield f" [{one_line(result.agent)}]", ""
        if self._repeated:
            yield f" #{result.attempt}", ""
        if result.name:
            yield f"  {one_line(result.name)}", "dim"
        if result.error:
            yield "  " + _("error: {kind}").format(kind=result.error.kind), "red"
        for score in result.scores:
            if score.threshold < 1 or 0 < score.value < 1:
                yield f"  {score.scorer} {against(score.value, score.threshold)}", ""

    def _details(self, result: ms.Result) -> Iterator[str]:
        if error := result.error:
            cause = (error.kind, error.message)
            self._causes[cause] += 1
            # The summary names what ended the run, and a cause needs no repeating on every line.
            if not error.fatal and self._causes[cause] == 1:
                yield from _lines(error.message)
        elif result.status != "pass":
            yield _labelled(_("prompt"), result.prompt)
            if [score.scorer for score in result.scores] != ["exact"]:  # its diff shows both
                if result.expected:
                    yield _labelled(_("expected"), result.expected)
                if result.answer is not None:
                    yield _labelled(_("answer"), result.answer)
            yield from _lines(result.reason)
        for refusal in result.refusals:
            action = excerpt(one_line(f"{refusal.action} {refusal.target}".strip()))
            yield _("refused: {action}").format(action=action)

    def _explanations(self, run: ms.Run) -> Iterator[str]:
        scored = sum(run.counts.values()) - run.counts["error"]
        if scored < run.start.total:
            yield _("scored {scored} of {total}").format(scored=scored, total=run.start.total)
        causes = self._causes.copy()
        if run.error:
            del causes[run.error.kind, run.error.message]
            yield _("ended early ({kind}): {message}").format(
                kind=run.error.kind, message=run.error.message
            )
        for (kind, message), count in causes.most_common(_MOST_CAUSES):
            text = ngettext(
                "{n} error ({kind}): {message}", "{n} errors ({kind}): {message}", count
            )
            yield text.format(n=count, kind=kind, message=excerpt(message, 400))
        if (others := len(causes) - _MOST_CAUSES) > 0:
            yield ngettext("and {n} other cause", "and {n} other causes", others).format(n=others)
        if run.status == "failed" and not run.error:
            for outcome in run.outcomes:
                yield f"{outcome.agent}: {'; '.join(outcome.reasons) or _('passed')}"


def print_run_json(run: ms.Run) -> None:
    """Print a run as one line of JSON, a result at a time, so that memory stays flat."""
    pieces = [json.dumps(run.as_json(results=False)).removesuffix("}"), ', "results": [']
    for number, result in enumerate(run.results):
        pieces += [", " if number else "", json.dumps(result.as_json())]
        if len(pieces) > 64:
            out.write("".join(pieces))
            pieces.clear()
    out.write("".join(pieces) + "]}\n")


def _totals(run: ms.Run) -> Iterator[str]:
    counts = run.counts
    texts = {
        "pass": _("{n} pass"),
        "fail": _("{n} fail"),
        "warn": _("{n} warn"),
        "info": _("{n} info"),
        "error": ngettext("{n} error", "{n} errors", counts["error"]),
    }
    parts = [text.format(n=counts[s]) for s, text in texts.items() if counts[s] or s == "pass"]
    if run.start.skipped:
        parts.append(_("{n} skipped").format(n=run.start.skipped))
    yield ", ".join(parts)
    if run.score is not None:
        yield _("score {score:.2f}").format(score=run.score)
    yield _("cost {cost}").format(cost=money(run.cost))
    yield seconds(run.duration)


def _labelled(label: str, text: str) -> str:
    return f"{label}: {one_line(excerpt(text, 300))}"


def _lines(text: str) -> list[str]:
    lines = excerpt(text, 2000).splitlines()
    return lines[:_MOST_REASON_LINES] + ["…"] * (len(lines) > _MOST_REASON_LINES)
