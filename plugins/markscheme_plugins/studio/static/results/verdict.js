// A run's status in words that hide nothing.

import { number, percent } from "../lib/format.js";
import { _, ngettext } from "../lib/i18n.js";

export function isGoing(run) {
  return ["pending", "running", "grading"].includes(run.status);
}

/** How many results have landed, errors among them. */
export function landedIn(run) {
  return Object.values(run.counts).reduce((sum, count) => sum + count, 0);
}

/** Whether every case was tried, so that the run's score and pass rate are about the agent. */
export function isWhole(run) {
  return ["passed", "failed"].includes(run.status) && landedIn(run) >= run.total;
}

/** A case counts once for each agent. */
export function casesOf(run) {
  const sum = (key) => run.outcomes.reduce((total, outcome) => total + outcome[key], 0);
  return { passed: sum("cases_passed"), cases: sum("cases") };
}

/** Returns `{ text, tone, icon }`. Only a pass that hides nothing has the tone `good`. */
export function verdict(run) {
  const say = (text, tone, icon) => ({ text, tone, icon });
  const scored = landedIn(run) - run.counts.error;
  const of = { total: number(run.total) };
  if (isGoing(run)) {
    const words = { pending: _("Pending"), running: _("Running"), grading: _("Grading") };
    return say(words[run.status], "busy", "clock");
  }
  if (run.status === "stopped") {
    const text = ngettext(
      "Stopped, with {n} of {total} scored", "Stopped, with {n} of {total} scored", scored, of);
    return say(text, "plain", "stop");
  }
  if (run.status !== "passed") {
    const text = ngettext(
      "Failed, with {n} of {total} scored", "Failed, with {n} of {total} scored", scored, of);
    return say(scored < run.total ? text : _("Failed"), "bad", "cross");
  }
  if (!run.can_fail) return say(_("Passed, but nothing in it could fail"), "warn", "alert");
  const { passed, cases } = casesOf(run);
  if (passed === cases) return say(_("Passed"), "good", "check");
  const text = ngettext(
    "Passed, with {n} failing case", "Passed, with {n} failing cases", cases - passed);
  return say(text, "warn", "check");
}

export function intervalText([low, high]) {
  return _("95% interval {low} to {high}", { low: percent(low), high: percent(high) });
}

export function casesText({ passed, cases }) {
  return ngettext("{passed} of {n} case", "{passed} of {n} cases", cases, {
    passed: number(passed),
  });
}
