// What the tab's screens share.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { _, ngettext } from "../lib/i18n.js";
import { link } from "../lib/router.js";
import { errorBox, loading } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { icon } from "../ui/icons.js";

export function runLink(run) {
  return link(["evals", run.suite, "runs", run.id]);
}

export function passedText({ counts, total }) {
  const values = { passed: number(counts.pass ?? 0) };
  return ngettext("{passed} of {n} result passed", "{passed} of {n} results passed", total, values);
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
