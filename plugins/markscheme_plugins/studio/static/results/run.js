// A run and its results. It reads only through `source`, so the offline report can use it too.

import { fill, h } from "../lib/dom.js";
import { resultFilters } from "./filters.js";
import { resultList } from "./list.js";
import { resultRow } from "./row.js";
import { runSummary } from "./summary.js";
import { casesOf, isGoing, landedIn } from "./verdict.js";

/**
 * `run` is the API's JSON without results. `source` has `page({ status, tag, offset, limit })`,
 * `detail(position)` and, if it can name the run's tags and the causes of its errors, `digest()`.
 * `resultLanded` may be told of a result more than once, as a stream starts from the beginning.
 */
export function runView({ run, source, signal }) {
  const [summary, filters, host] = [runSummary(), resultFilters(listResults), h("div")];
  const [heardOf, tags] = [new Set(), new Set()];
  const heard = { counts: { pass: 0, fail: 0, warn: 0, info: 0, error: 0 }, cost: 0 };
  let list, digest, frame;

  function show() {
    const now = isGoing(run) && heardOf.size > landedIn(run) ? { ...run, ...heard } : run;
    summary.show(now, digest);
    filters.show(now, digest?.tags ?? [...Object.keys(run.tags), ...tags]);
    filters.element.hidden = !landedIn(now);
  }

  function listResults(filter) {
    const makeRow = (result) => resultRow(result, run, source);
    list = resultList({ source, filter, makeRow, isGoing: () => isGoing(run), signal });
    fill(host, list.element);
    show();
  }

  async function explain() {
    // The totals already name every tag when every case counts, and a digest reads the whole run.
    const allCount = casesOf(run).cases * run.repeat === run.total;
    if (isGoing(run) || (allCount && !run.counts.error)) return;
    digest = await source.digest?.();
    show();
  }

  function update(newer) {
    const isStale = isGoing(newer) && (!isGoing(run) || landedIn(newer) < landedIn(run));
    if (isStale) return;
    const hasEnded = isGoing(run) && !isGoing(newer);
    run = newer;
    show();
    if (!hasEnded) return;
    list.reload();
    explain();
  }

  function resultLanded(result) {
    list.add(result);
    if (heardOf.has(result.position)) return;
    heardOf.add(result.position);
    heard.counts[result.status] += 1;
    heard.cost = heard.cost == null || result.cost == null ? null : heard.cost + result.cost;
    for (const tag of result.tags) tags.add(tag);
    cancelAnimationFrame(frame); // thousands may land in a second
    frame = requestAnimationFrame(show);
  }

  listResults({});
  explain();
  return { element: h("div.stack", summary.element, filters.element, host), update, resultLanded };
}
