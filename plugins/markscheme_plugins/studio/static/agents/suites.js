// The suites that check an agent.

import { h } from "../lib/dom.js";
import { money } from "../lib/format.js";
import { _ } from "../lib/i18n.js";
import { link, NEW } from "../lib/router.js";
import { outcomeText, runBadge } from "../runs/frame.js";
import { isLive } from "../runs/watch.js";
import { badge, when } from "../ui/blocks.js";
import { icon } from "../ui/icons.js";

export function writeEvals({ name }) {
  const attributes = { href: link(["evals", NEW], { draft: name }), "data-key": `write-${name}` };
  return h("a.button", attributes, icon("spark"), _("Write evals"));
}

export function suiteRows(agent) {
  const none = h(
    "li.row",
    h("p.grow.muted", _("No suite checks this agent, so a change for the worse would go unseen.")),
    writeEvals(agent),
  );
  return h("ul.rows", { "aria-label": _("Evals") }, agent.suites.length ? agent.suites.map(row) : none);
}

function row({ name, last_run: run }) {
  const open = { href: link(["evals", name, "cases"]), "data-key": `open-${name}` };
  return h(
    "li.row",
    h("p.grow.cluster", h("span.strong", name), run ? lastRun(name, run) : badge(_("Never run"))),
    h("a.button", open, _("Open evals")),
  );
}

function lastRun(suite, run) {
  const figures = [outcomeText(run), money(run.cost)];
  const opens = { href: link(["evals", suite, "runs", run.id]), "data-key": `run-${suite}` };
  return [
    runBadge(run),
    !isLive(run) && h("span.muted", figures.join(" · ")),
    h("a", opens, when(run.started)),
  ];
}
