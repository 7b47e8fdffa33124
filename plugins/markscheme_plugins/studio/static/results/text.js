// Users' and models' text, kept tidy however long or odd it is.

import { fill, h } from "../lib/dom.js";
import { _, ngettext } from "../lib/i18n.js";
import { diff } from "../ui/blocks.js";
import { button } from "../ui/controls.js";

// Controls but for the tab and the line feed, the marks that reorder lines, and half characters.
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]/gu;
const FIRST = { characters: 1500, lines: 24 };
// Laying out megabytes at once would freeze the page.
const MORE = { characters: 100_000, lines: 2000 };

/** Spell out the characters that can't be seen, as the terminal does. */
export function printable(text) {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** The start of a text, on one line. Its direction doesn't spread to what is around it. */
export function snippet(text, most = 200) {
  const end = endOf(text, 0, { characters: most, lines: Infinity });
  const start = printable(text.slice(0, end)).replace(/\s+/g, " ");
  return h("bdi", start, end < text.length && "…");
}

/** A text that shows its start, and more on request. `absent` stands in for an empty one. */
export function longText(text, absent = _("(empty)")) {
  if (!text?.trim()) return h("p.muted", absent);
  return unfolding(text, (shown) => h("div.text", shown));
}

export function longDiff(text) {
  return unfolding(text, (shown) => diff(shown.trimEnd().split("\n")));
}

/** A box under a small heading. */
export function labelled(label, ...children) {
  return h("div.labelled", h("p.label", label), h("div.quoted", children));
}

function unfolding(text, render) {
  const [body, more] = [h("div", { tabindex: -1 }), h("div.unfold")];
  let end = 0;
  const show = (step) => {
    end = endOf(text, end, step);
    fill(body, render(printable(text.slice(0, end))));
    const left = text.length - end;
    const label = ngettext(
      "Show more ({n} character left)", "Show more ({n} characters left)", left);
    const onclick = () => {
      show(MORE);
      body.focus({ preventScroll: true });
    };
    fill(more, left > 0 && button(label, onclick, { kind: "quiet" }));
  };
  show(FIRST);
  return h("div", body, more);
}

function endOf(text, from, { characters, lines }) {
  const part = text.slice(from, from + characters).split("\n").slice(0, lines).join("\n");
  const splitsPair = text.codePointAt(from + part.length - 1) > 0xffff;
  const end = from + part.length + (splitsPair ? 1 : 0);
  return text.slice(end).trim() ? end : text.length;
}
