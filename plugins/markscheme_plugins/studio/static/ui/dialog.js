// Questions that must be answered before going on.

import { fill, h, newId } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { errorBox } from "./blocks.js";
import { button } from "./controls.js";

/**
 * Resolves to whether the action was taken. `body` is text or elements, fields among them.
 * With `onAction`, the dialog stays open while that runs, and shows its error if it throws.
 */
export function confirm({ title, body, action, cancel = _("Cancel"), danger, wide, onAction }) {
  const [titleId, failure] = [newId(), h("div")];
  const submit = action && button(action, null, { kind: danger ? "danger" : "primary", type: "submit" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!submit || submit.ariaBusy) return;
    submit.ariaBusy = "true";
    try {
      await onAction?.();
      dialog.close("taken");
    } catch (error) {
      fill(failure, errorBox(error));
    } finally {
      submit.ariaBusy = null;
    }
  };
  const dialog = h(
    wide ? "dialog.wide" : "dialog",
    { "aria-labelledby": titleId },
    h(
      "form.stack",
      { onsubmit },
      h("h2", { id: titleId }, title),
      typeof body === "string" ? h("p", body) : body,
      failure,
      h("div.cluster.end", button(cancel, () => dialog.close()), submit),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "taken");
    });
  });
}
