import { svg } from "../lib/dom.js";

// Strokes on a 16 by 16 grid.
const PATHS = {
  agent: "M8 8a2.75 2.75 0 1 0 0-5.5A2.75 2.75 0 0 0 8 8ZM2.75 14c.5-2.5 2.5-3.75 5.25-3.75S12.75 11.5 13.25 14",
  evals: "m2 4 1.25 1.25L5.5 3M8 4.25h6M2 11l1.25 1.25L5.5 10M8 11.25h6",
  skill: "M8 4C6.5 2.75 4 2.75 2 3v9.5c2-.25 4.5-.25 6 1 1.5-1.25 4-1.25 6-1V3c-2-.25-4.5-.25-6 1Zm0 0v9.5",
  check: "m3 8.5 3.25 3.25L13 4.75",
  cross: "m4 4 8 8M12 4l-8 8",
  alert: "M8 2.25 14.25 13.25H1.75ZM8 6.5v3M8 11.4v.1",
  info: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 7.5V11M8 5.1v.1",
  clock: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 4.75V8l2 1.5",
  play: "M5 3v10l8-5Z",
  stop: "M4 4h8v8H4Z",
  plus: "M8 3v10M3 8h10",
  back: "M13 8H3m4-4L3 8l4 4",
  leave: "M6.5 2.75h-3.5v10.5h3.5M6.5 8h7m-3-3 3 3-3 3",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  open: "m6 3.5 4.5 4.5L6 12.5",
  trash: "M2.75 4.25h10.5M6 4.25V2.5h4v1.75M4 4.25l.6 9.25h6.8l.6-9.25",
  spark: "M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6Z",
};

/** Decoration only: the words beside it, or its button's label, carry the meaning. */
export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
}
