// What the tab's screens share.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { _, ngettext } from "../lib/i18n.js";
import { link } from "../lib/router.js";
import { casesOf, isWhole, landedIn, verdict } from "../results/verdict.js";
import { badge, errorBox, loading, status } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { icon } from "../ui/icons.js";

export function runLink(run) {
  return link(["evals", run.suite, "runs", run.id]);
}

/** It tells apart runs of the same minute, and the command line takes it too. */
export function shortId(run) {
  return h("span.mono.muted", run.id.slice(0, 8));
}

/** How a run went, in a line. A stopped or live one has no pass rate to tell. */
export function outcomeText(run) {
  const { passed, cases } = casesOf(run);
  if (isWhole(run) && cases) {
    const values = { passed: number(passed) };
    return ngettext("{passed} of {n} case passed", "{passed} of {n} cases passed", cases, values);
  }
  const values = { done: number(landedIn(run)) };
  return ngettext("{done} of {n} result in", "{done} of {n} results in", run.total, values);
}

/** A run's status in a word. Only a pass that hides nothing is green. */
export function runBadge(run) {
  if (run.status !== "passed") return status(run.status);
  const { tone, icon: name } = verdict(run);
  return badge(run.can_fail ? _("Passed") : _("Can't fail"), tone, name);
}

/** A screen below the list of runs, with the way back to it. */
export function subPage(suiteName, heading, ...body) {
  const href = link(["evals", suiteName, "runs"]);
  const back = h("a.button.quiet.runs-back", { href }, icon("back"), _("All runs"));
  setTimeout(() => rescueFocus(heading));
  return h("div.stack", h("div.cluster", back, heading), body);
}

/** Give the focus to `element` if whatever had it has left the page. */
export function rescueFocus(element) {
  if (document.activeElement !== document.body) return;
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** An element that waits for what `load` resolves to, and offers to try again if that fails. */
export function awaited(load, signal) {
  const host = h("div.stack", loading());
  const attempt = async () => {
    try {
      fill(host, await load());
    } catch (error) {
      if (signal.aborted) return;
      if (!error.code) console.error(error); // not the server's: a fault in the page
      const again = () => attempt().then(() => rescueFocus(host));
      fill(host, errorBox(error), h("div.cluster", button(_("Try again"), again)));
    }
  };
  attempt();
  return host;
}
