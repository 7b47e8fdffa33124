// Signing in with a one-time link or a token, and out again. The token itself is never kept.

import { call, whenSignedOut } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { mayDiscardEdits } from "../lib/router.js";
import { remember } from "../lib/storage.js";
import { brand, callout, errorBox } from "../ui/blocks.js";
import { button, field } from "../ui/controls.js";
import { confirm } from "../ui/dialog.js";
import { notify } from "../ui/notices.js";

const LINK = "#code=";

/** The name of the token that this page signed in with, as a text node that stays current. */
export const actorName = new Text();

let asking = null;
let dismissReminder = null;

// A link pasted over an open page changes only the hash, which loads nothing by itself.
addEventListener("hashchange", (event) => {
  if (!location.hash.startsWith(LINK)) return;
  event.stopImmediatePropagation();
  location.reload();
});

// Once the user has said "Not now", only a change asks again: a screen may be polling.
whenSignedOut((method) => (dismissReminder && method === "GET" ? false : askAgain()));

/** Resolves to { actor, cameByLink }. The actor is null when signed out. */
export async function findSession() {
  const code = location.hash.startsWith(LINK) && location.hash.slice(LINK.length);
  if (code) history.replaceState(null, "", location.pathname);
  const actor = (code && (await session("POST", { code }))) || (await session("GET"));
  return { actor, cameByLink: Boolean(code) };
}

/** Resolves once the user has signed in. The address stays, so they land where they meant to. */
export function signInScreen({ cameByLink }, preferences) {
  const [token, failure] = [tokenField(), h("div")];
  const submit = button(_("Sign in"), null, { kind: "primary", type: "submit" });
  const form = h(
    "form.card.stack",
    h("h1", _("Sign in")),
    cameByLink && callout("warn", h("p", _("That link has expired, or was already used."))),
    token.element,
    failure,
    submit,
  );
  fill(document.body, h("main.sign-in.stack", brand(), form, preferences));
  token.input.focus();
  return new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      token.submit().then(resolve, (error) => fill(failure, errorBox(error)));
    });
  });
}

export async function signOut() {
  if (!(await mayDiscardEdits())) return;
  await session("DELETE");
  remember("proof", null);
  location.reload();
}

async function session(method, body) {
  const { data } = await call(method, "session", { body });
  if (data.proof) remember("proof", data.proof);
  if (data.actor) actorName.data = data.actor;
  return data.actor;
}

function tokenField() {
  const input = h("input", { type: "password", autocomplete: "current-password", required: true });
  const hint = _("The server prints it when it starts, or whoever runs the server has it.");
  const submit = async () => {
    if (await session("POST", { token: input.value })) return;
    input.select();
    throw new Error(_("The server doesn't know this token."));
  };
  return { input, submit, element: field(_("Token"), input, hint) };
}

/** A dialog over the screen, so that its edits stay. Calls that wait for it share one. */
function askAgain() {
  asking ??= signInDialog().finally(() => (asking = null));
  return asking;
}

async function signInDialog() {
  dismissReminder?.();
  dismissReminder = null;
  const token = tokenField();
  // A link from the terminal opens another tab, whose new session serves this one too.
  const elsewhere = (event) => {
    if (event.key?.endsWith(":proof") && event.newValue) token.input.closest("dialog").close("taken");
  };
  addEventListener("storage", elsewhere);
  const signedIn = await confirm({
    title: _("Sign in again"),
    body: [h("p", _("Your session has ended. Anything you were editing is kept.")), token.element],
    action: _("Sign in"),
    cancel: _("Not now"),
    onAction: token.submit,
  });
  removeEventListener("storage", elsewhere);
  if (signedIn) return true;
  const actions = [button(_("Sign in"), askAgain)];
  dismissReminder = notify(_("Your session has ended."), { tone: "warn", actions });
  return false;
}
