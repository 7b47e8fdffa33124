// The gate: the suite that a version must pass.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { link } from "../lib/router.js";
import { badge } from "../ui/blocks.js";
import { button, checkbox, field, select } from "../ui/controls.js";
import { confirm } from "../ui/dialog.js";
import { offerToWriteEvals } from "./evaluate.js";
import { routeOf } from "./parts.js";

export function gateCard(agent, gate, onChange) {
  const asking = (ask) => async () => (await ask(agent, gate)) && onChange();
  const edit = button(gate ? _("Change gate") : _("Set a gate"), asking(editGate), {
    "data-key": "gate",
  });
  const remove = gate && button(_("Remove gate"), asking(removeGate), { kind: "quiet" });
  const heading = h(
    "div.cluster",
    h("h3", { tabindex: -1 }, _("Gate")),
    gate && h("a", { href: link(["evals", gate.suite, "cases"]) }, gate.suite),
    gate && (gate.required ? badge(_("Required"), "busy") : badge(_("Optional"), "warn")),
  );
  const about = h("div.grow.stack.tight", heading, h("p.muted", meaning(gate)));
  return h("section.card.row", about, h("div.cluster", edit, remove));
}

function meaning(gate) {
  if (!gate) return _("There is no gate, so any version can be released untested.");
  if (gate.required) return _("A version must pass this suite before it gets any traffic.");
  return _("A version that hasn't passed this suite is released all the same, with a warning.");
}

function editGate(agent, gate) {
  const names = new Set([...(gate ? [gate.suite] : []), ...agent.suites.map(({ name }) => name)]);
  if (!names.size) return offerToWriteEvals(agent);
  const wanted = { suite: [...names][0], required: true, ...gate };
  const choices = [...names].map((name) => [name, name]);
  return confirm({
    title: gate ? _("Change gate") : _("Set a gate"),
    body: [
      field(_("Suite"), select(choices, wanted.suite, (suite) => (wanted.suite = suite))),
      h(
        "div",
        checkbox(_("Required"), wanted.required, (required) => (wanted.required = required)),
        h("p.hint", _("A required gate refuses a version that hasn't passed. Others only warn.")),
      ),
    ],
    action: _("Set gate"),
    onAction: () => send("PUT", routeOf(agent, "gate"), wanted),
  });
}

function removeGate(agent) {
  return confirm({
    title: _("Remove the gate?"),
    body: _("Any version can then be released untested. The suite and the verdicts stay."),
    action: _("Remove gate"),
    danger: true,
    onAction: () => send("DELETE", routeOf(agent, "gate")),
  });
}
