import { h } from "../lib/dom.js";

export function runsTab() {
  return h("div");
}
