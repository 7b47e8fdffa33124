// The sheet that slides over a list.

import { h, newId } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { loading } from "./blocks.js";
import { button } from "./controls.js";

/** A screen fills the parts `title`, `actions`, `note` (under the buttons), `tabs` and `body`. */
export function createPanel(name, onBack) {
  const title = h("h2", { id: newId(), tabindex: -1 }, name);
  const [actions, note, tabs] = [h("div.cluster"), h("div.panel-note"), h("div")];
  const body = h("div.panel-body", loading());
  const back = button(_("Back"), onBack, { kind: "quiet", icon: "back" });
  const element = h(
    "section.panel",
    { "aria-labelledby": title.id, onkeydown: (event) => event.key === "Escape" && onBack() },
    h("header", h("div.panel-bar", back, title, actions), note, tabs),
    body,
  );
  return { element, title, actions, note, tabs, body };
}
