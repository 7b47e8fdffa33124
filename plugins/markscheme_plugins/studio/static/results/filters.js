// Choosing which of a run's results to list.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { _ } from "../lib/i18n.js";
import { select } from "../ui/controls.js";
import { printable } from "./text.js";
import { landedIn } from "./verdict.js";

/** Returns `{ element, show(run, tags) }`, which changes controls in place to keep the focus. */
export function resultFilters(onChange) {
  const chosen = { status: "", tag: "" };
  const choose = (change) => {
    Object.assign(chosen, change);
    for (const chip of chips) chip.element.ariaPressed = chip.status === chosen.status;
    onChange({ status: chosen.status || undefined, tag: chosen.tag || undefined });
  };
  const labels = [
    ["", _("All")],
    ["fail", _("Fail")],
    ["error", _("Error")],
    ["warn", _("Warn")],
    ["info", _("Info")],
    ["pass", _("Pass")],
  ];
  const chips = labels.map(([status, label]) => {
    const count = h("span.figure");
    const onclick = () => choose({ status });
    const attributes = { type: "button", "aria-pressed": !status, onclick };
    return { status, count, element: h("button.button", attributes, label, " ", count) };
  });
  const picker = select([["", _("All tags")]], "", (tag) => choose({ tag }), {
    "aria-label": _("Tag"),
  });
  const known = new Set();
  const show = (run, tags) => {
    for (const { status, count, element } of chips) {
      const total = status ? run.counts[status] : landedIn(run);
      fill(count, number(total));
      count.hidden = Boolean(chosen.tag); // the counts are the whole run's
      element.hidden = Boolean(status) && !total && status !== chosen.status;
    }
    for (const tag of tags) {
      if (!known.has(tag)) picker.append(h("option", { value: tag }, printable(tag).slice(0, 80)));
      known.add(tag);
    }
    picker.hidden = !known.size;
  };
  const group = { role: "group", "aria-label": _("Status") };
  const statuses = h("div.cluster", group, chips.map((chip) => chip.element));
  return { element: h("div.cluster.apart.result-filters", statuses, picker), show };
}
