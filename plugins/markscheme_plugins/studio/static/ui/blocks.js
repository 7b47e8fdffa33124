// Small pieces that every screen uses.

import { fill, h } from "../lib/dom.js";
import { ago, dateTime } from "../lib/format.js";
import { _, ngettext } from "../lib/i18n.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

/** `tone` is good, bad, warn, busy or plain. */
export function badge(text, tone = "plain", iconName) {
  return h(`span.badge.${tone}`, iconName && icon(iconName), text);
}

/** A run's or a result's status. It has an icon and a word, so that colour is never alone. */
export function status(name) {
  const [text, tone, iconName] = {
    pending: [_("Pending"), "busy", "clock"],
    running: [_("Running"), "busy", "clock"],
    grading: [_("Grading"), "busy", "clock"],
    passed: [_("Passed"), "good", "check"],
    failed: [_("Failed"), "bad", "cross"],
    stopped: [_("Stopped"), "plain", "stop"],
    pass: [_("Pass"), "good", "check"],
    fail: [_("Fail"), "bad", "cross"],
    warn: [_("Warn"), "warn", "alert"],
    info: [_("Info"), "plain", "info"],
    error: [_("Error"), "bad", "alert"],
  }[name] ?? [name];
  return badge(text, tone, iconName);
}

export function brand() {
  return h("p.brand", h("img", { src: "studio/icon.svg", alt: "" }), h("span", "markscheme"));
}

export function when(iso) {
  return h("time", { datetime: iso, title: dateTime(iso) }, ago(iso));
}

/** A list's heading, with its buttons. */
export function titleBar(title, ...actions) {
  return h("header.title-bar", h("h1", { tabindex: -1 }, title), h("div.cluster", actions));
}

export function empty(title, text, ...actions) {
  return h("div.empty", h("p.empty-title", title), text && h("p", text), h("div.cluster", actions));
}

export function loading(text = _("Loading…")) {
  return h("p.loading", { role: "status" }, text);
}

/** `tone` is good, bad, warn or plain. */
export function callout(tone, ...children) {
  const iconName = { good: "check", bad: "alert", warn: "alert", plain: "info" }[tone];
  return h(`div.callout.${tone}`, icon(iconName), h("div.stack.tight", children));
}

export function problemText({ file, line, message, hint }) {
  const place = [file, line].filter(Boolean).join(":");
  return [place && `${place}:`, message, hint].filter(Boolean).join(" ");
}

export function errorBox({ message, problems = [] }) {
  const list = problems.length > 0 && h("ul", problems.map((p) => h("li", problemText(p))));
  const box = callout("bad", h("p", message), list);
  box.role = "alert";
  return box;
}

/** Labelled figures in a row, from [label, value] pairs. */
export function figures(pairs) {
  return h("dl.figures", pairs.filter(Boolean).map(([label, value]) => h("div", h("dt", label), h("dd", value))));
}

/** Tabs that are links, from { key, label, href }. */
export function tabs(label, items, current) {
  const tab = ({ key, label: text, href }) =>
    h("a", { href, "aria-current": key === current ? "page" : null }, text);
  return h("nav.tabs", { "aria-label": label }, items.map(tab));
}

/** The lines of a unified diff. */
export function diff(lines) {
  const kind = (line) => ({ "+": "added", "-": "removed", "@": "place" })[line[0]] ?? "same";
  const body = lines[0]?.startsWith("--- ") ? lines.slice(2) : lines;
  // A hunk's header says nothing to this reader, except that lines were skipped before it.
  const shown = body.filter((line) => !/^@@ -[01]\b/.test(line));
  const text = (line) => (kind(line) === "place" ? "⋯" : line || " ");
  return h("pre.diff", shown.map((line) => h(`span.${kind(line)}`, text(line))));
}

/** Rows made a page at a time, so that thousands open as fast as a few. */
export function pagedRows(items, makeRow, pageSize = 50) {
  const [rows, more] = [h("ul.rows"), h("div.more")];
  const addPage = () => {
    const from = rows.children.length;
    rows.append(...items.slice(from, from + pageSize).map((item, n) => makeRow(item, from + n)));
    const left = items.length - rows.children.length;
    fill(more, left > 0 && button(ngettext("Show more ({n} left)", "Show more ({n} left)", left), addPage));
    if (from) rows.children[from].querySelector("a, button, summary")?.focus();
  };
  addPage();
  return h("div", rows, more);
}
