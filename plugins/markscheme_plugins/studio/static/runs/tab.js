// A suite's Runs tab: its history, or one run, a comparison or an audit.

import { auditPage } from "./audit.js";
import { comparePage } from "./compare.js";
import { overview } from "./overview.js";
import { runPage } from "./run.js";

export function runsTab({ suite, rest: [place], query, signal }) {
  if (place === "audit") return auditPage(suite, signal);
  if (place === "compare") return comparePage(suite.name, query, signal);
  return place ? runPage(suite.name, place, signal) : overview(suite, signal);
}
