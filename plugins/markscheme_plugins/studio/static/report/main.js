// The offline report. It may import nothing that calls the server or reads the address.

import { fill, h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { _, useCatalogue } from "../lib/i18n.js";
import { runView } from "../results/run.js";
import { labelled, longText, snippet } from "../results/text.js";
import { isGoing } from "../results/verdict.js";
import { callout } from "../ui/blocks.js";
import { read, storedRun } from "./source.js";

function suite(name, about, ...children) {
  return h("section.stack", h("header", h("h2", snippet(name)), h("p.muted", about)), children);
}

function ranSuite({ run, notes, source }) {
  const about = [dateTime(run.started), _("Run {id}", { id: run.id })].join(" · ");
  const unfinished = _("This report was written before the run ended, and will not change.");
  return suite(
    run.suite,
    about,
    isGoing(run) && callout("warn", h("p", unfinished)),
    runView({ run, source }).element,
    notes.length > 0 && labelled(_("Compared with another run"), longText(notes.join("\n"))),
  );
}

function refusedSuite({ suite: name, reason }) {
  return suite(name, null, callout("bad", h("p.strong", _("Did not run")), longText(reason)));
}

const { title, refused, catalogue } = read(document.querySelector("[data-kind=about]"));
useCatalogue(catalogue);
document.title = title;
fill(
  document.querySelector("main"),
  h("h1", title),
  refused.map(refusedSuite),
  [...document.querySelectorAll(".run-data")].map(storedRun).map(ranSuite),
);
