// The address after "#" is /SECTION/NAME/…: a section's list, and a panel over it for one item.

import { confirm } from "../ui/dialog.js";
import { _ } from "./i18n.js";

/** The name in the address of an item that doesn't exist yet. */
export const NEW = "+";

let shown = location.hash;
let render = () => {};
let guard = null;

/** An address: link(["evals", name, "runs"], { status: "fail" }). */
export function link(parts, query = {}) {
  const search = new URLSearchParams(query).toString();
  return `#/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

export function go(parts, query) {
  location.hash = link(parts, query);
}

/** Go on without a new entry in the history, and without asking about edits. */
export function replace(parts, query) {
  history.replaceState(null, "", (shown = link(parts, query)));
  render(parse(shown));
}

/** Until `signal` aborts, ask before leaving the open item while `isDirty()`. */
export function askBeforeLeaving(isDirty, signal) {
  guard = { isDirty, signal };
}

export function startRouting(onRoute) {
  render = onRoute;
  addEventListener("hashchange", follow);
  addEventListener("beforeunload", (event) => hasEdits() && event.preventDefault());
  render(parse((shown = location.hash)));
}

export async function mayDiscardEdits() {
  if (!hasEdits()) return true;
  const agreed = await confirm({
    title: _("Discard your changes?"),
    body: _("They have not been saved."),
    action: _("Discard"),
    cancel: _("Keep editing"),
    danger: true,
  });
  if (agreed) guard = null;
  return agreed;
}

function hasEdits() {
  return Boolean(guard && !guard.signal.aborted && guard.isDirty());
}

async function follow() {
  const wanted = location.hash;
  const [from, to] = [parse(shown), parse(wanted)];
  if (hasEdits() && (from.section !== to.section || from.name !== to.name)) {
    history.pushState(null, "", shown); // the browser has already moved, and can't be stopped
    if (!(await mayDiscardEdits())) return;
    history.replaceState(null, "", wanted);
  }
  render(parse((shown = wanted)));
}

function parse(hash) {
  const [place, search] = hash.replace(/^#\/?/, "").split("?");
  const [section, name, ...rest] = place.split("/").filter(Boolean).map(unescaped);
  return { section, name, rest, query: Object.fromEntries(new URLSearchParams(search)) };
}

function unescaped(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
