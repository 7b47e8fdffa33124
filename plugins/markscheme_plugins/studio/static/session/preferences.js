// The language, the theme, and who is signed in.

import { h } from "../lib/dom.js";
import { _, language } from "../lib/i18n.js";
import { mayDiscardEdits } from "../lib/router.js";
import { recall, remember } from "../lib/storage.js";
import { button, select } from "../ui/controls.js";
import { actorName, signOut } from "./sign-in.js";

/** `languages` has each language's own name by its code. */
export function preferences(languages, { signedIn } = {}) {
  const account = () =>
    h(
      "div.account",
      h("p.grow", h("span.hint", _("Signed in as")), h("span.one-line", actorName)),
      button(_("Sign out"), signOut, { kind: "quiet", icon: "leave", iconOnly: true }),
    );
  return h("div.preferences", languageSwitch(languages), themeSwitch(), signedIn && account());
}

/** It loads the page anew, since the server's text on screen is in the old language too. */
function languageSwitch(languages) {
  const choose = async (code) => {
    if (!(await mayDiscardEdits())) return void (element.value = language());
    remember("language", code);
    history.replaceState("switched-language", "");
    location.reload();
  };
  const attributes = { "aria-label": _("Language") };
  const element = select(Object.entries(languages), language(), choose, attributes);
  for (const option of element.options) option.lang = option.value;
  if (history.state === "switched-language") {
    history.replaceState(null, "");
    setTimeout(() => element.focus()); // once it is in the page
  }
  return element;
}

function themeSwitch() {
  const themes = [["", _("System theme")], ["light", _("Light")], ["dark", _("Dark")]];
  const choose = (theme) => {
    remember("theme", theme);
    document.documentElement.dataset.theme = theme;
  };
  return select(themes, recall("theme") ?? "", choose, { "aria-label": _("Theme") });
}
