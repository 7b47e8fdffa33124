import { h } from "../lib/dom.js";
import { money, number } from "../lib/format.js";
import { _ } from "../lib/i18n.js";

/** How far a live run has come, and its cost so far. */
export function progressOf({ counts, total, cost }) {
  const done = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const text = _("{done} of {total}", { done: number(done), total: number(total) });
  return [
    h("progress", { max: total || 1, value: done, "aria-label": _("Running") }),
    h("p.hint.figure", text, " · ", money(cost)),
  ];
}
