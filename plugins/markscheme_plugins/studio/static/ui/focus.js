import { fill } from "../lib/dom.js";

/** Fill `host` anew, and give the focus back to what has the same `data-key`, or to a heading. */
export function redraw(host, ...children) {
  const focused = host.contains(document.activeElement) && document.activeElement;
  fill(host, children);
  if (!focused) return;
  const keyed = [...host.querySelectorAll("[data-key]:not(:disabled)")];
  const same = keyed.find((element) => element.dataset.key === focused.dataset.key);
  const next = focused.isConnected ? focused : (same ?? host.querySelector("h3[tabindex]"));
  next?.focus({ preventScroll: true });
}
