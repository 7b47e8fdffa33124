// Charts of a suite's runs. Both scales always go from 0 to 1, so that noise doesn't look large.

import { fill, h, svg } from "../lib/dom.js";
import { dateTime, percent, score } from "../lib/format.js";
import { _, language, ngettext } from "../lib/i18n.js";
import { casesOf, casesText, intervalText, isWhole, verdict } from "./verdict.js";

export const MOST_RUNS = 30;
const [TOP, HEIGHT] = [12, 150];

/** A sparkline of the scores in `points`, oldest first. A run that didn't finish has no point. */
export function trend(points) {
  const ended = points.filter((p) => ["passed", "failed"].includes(p.status) && p.score != null);
  const shown = ended.slice(-10);
  if (!shown.length) return h("span.trend");
  const step = 72 / Math.max(shown.length - 1, 2);
  const places = shown.map((p, n) => [76 - (shown.length - 1 - n) * step, 20 - p.score * 16]);
  const label = ngettext("Score of the last run: {scores}", "Scores of the last runs: {scores}",
    shown.length, { scores: shown.map((p) => score(p.score)).join(" → ") });
  const [cx, cy] = places.at(-1);
  return svg(
    "svg.trend",
    { viewBox: "0 0 80 24", role: "img", "aria-label": label },
    svg("title", label),
    svg("polyline", { points: places.join(" ") }),
    svg(`circle.${shown.at(-1).status === "passed" ? "good" : "bad"}`, { cx, cy, r: 3 }),
  );
}

/**
 * The score of each of `runs` (newest first), and its pass rate with that rate's interval.
 * The interval is not the score's, which has none. Each run is a link to `hrefOf(run)`.
 */
export function scoreChart(runs, hrefOf) {
  const whole = runs.filter((run) => isWhole(run) && run.pass_rate != null);
  const shown = whole.slice(0, MOST_RUNS).reverse();
  shown.sort((a, b) => a.started.localeCompare(b.started));
  if (!shown.length) return h("p.muted", _("A chart appears once a run has scored all its cases."));
  // Across is in percent and down in pixels, so it fits any width and its text keeps its size.
  const x = (n) => `${((n + 0.5) / shown.length) * 100}%`;
  const line = (key) => (run, n) =>
    n > 0 &&
    svg(`line.${key}`, { x1: x(n - 1), y1: y(shown[n - 1][key]), x2: x(n), y2: y(run[key]) });
  const readout = h("p.chart-readout", { "aria-hidden": true }, describe(shown.at(-1)));
  const points = shown.map((run, n) => {
    const tell = () => fill(readout, describe(run));
    const link = { href: hrefOf(run), "aria-label": describe(run), onpointerenter: tell };
    const element = svg("a", link, marks(run, x(n), n, shown.length));
    element.setAttribute("tabindex", n === shown.length - 1 ? 0 : -1);
    return { element, tell };
  });
  const plot = svg(
    "svg",
    { height: HEIGHT + 2 * TOP, role: "group", "aria-label": _("Score and pass rate of each run") },
    [0, 0.25, 0.5, 0.75, 1].map(gridLine),
    shown.map(line("pass_rate")),
    shown.map(line("score")),
    points.map((point) => point.element),
  );
  const left = runs.length - whole.length;
  return h(
    "figure.chart",
    legend(),
    h("div.chart-plot", byKeyboard(points), plot),
    timeAxis(shown),
    readout,
    left > 0 && h("p.hint", ngettext(
      "{n} run is left out, as it is incomplete or has no case that counts.",
      "{n} runs are left out, as they are incomplete or have no case that counts.", left)),
  );
}

function y(share) {
  return TOP + (1 - share) * HEIGHT;
}

function gridLine(share) {
  const text = { y: y(share), "aria-hidden": true };
  return [
    svg("line.grid", { x1: 0, x2: "100%", y1: y(share), y2: y(share) }),
    svg("text", { ...text, x: -8, "text-anchor": "end" }, percent(share)),
    svg("text", { ...text, x: "100%", dx: 8 }, score(share)),
  ];
}

function marks(run, x, n, count) {
  const [low, high] = run.interval.map(y);
  const column = { x: `${(n / count) * 100}%`, width: `${100 / count}%`, height: "100%", rx: 4 };
  return [
    svg("rect.column", column),
    svg("line.interval", { x1: x, x2: x, y1: low, y2: high }),
    svg("circle.score", { cx: x, cy: y(run.score), r: 5.5 }),
    svg("circle.pass_rate", { cx: x, cy: y(run.pass_rate), r: 3.5 }),
  ];
}

/** The chart is one stop for Tab, and the arrow keys move within it. */
function byKeyboard(points) {
  const placeOf = ({ target }) => points.findIndex((point) => point.element === target);
  const onkeydown = (event) => {
    const n = placeOf(event);
    const to = { ArrowLeft: n - 1, ArrowRight: n + 1, Home: 0, End: points.length - 1 }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    points[to]?.element.focus();
  };
  const onfocusin = (event) => {
    for (const { element } of points) element.tabIndex = element === event.target ? 0 : -1;
    points[placeOf(event)]?.tell();
  };
  return { onkeydown, onfocusin };
}

function legend() {
  const key = (kind, text) => h("span.cluster", h(`span.key.${kind}`), text);
  return h(
    "figcaption.cluster",
    key("pass_rate", _("Pass rate (left scale)")),
    key("interval", _("95% interval of the pass rate")),
    key("score", _("Score (right scale)")),
  );
}

function timeAxis(shown) {
  const ends = shown.length > 1 ? [shown[0], shown.at(-1)] : shown;
  const brief = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
  const label = (run) => h("span", new Date(run.started).toLocaleString(language(), brief));
  return h("p.chart-dates", ends.map(label));
}

function describe(run) {
  return [
    dateTime(run.started),
    run.outcomes.map((outcome) => outcome.agent).join(", "),
    verdict(run).text,
    _("pass rate {rate}", { rate: percent(run.pass_rate) }),
    casesText(casesOf(run)),
    intervalText(run.interval),
    _("score {score}", { score: score(run.score) }),
  ].join(" · ");
}
