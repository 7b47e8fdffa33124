// A run's results, a page at a time.
//
// The rows are always the first results that match, in the suite's order, so their number is the
// next page's offset. A row is never made twice or moved, which would close it or drop the focus.

import { fill, h } from "../lib/dom.js";
import { _, ngettext } from "../lib/i18n.js";
import { empty, errorBox, loading } from "../ui/blocks.js";
import { button } from "../ui/controls.js";

const PAGE = 50;
const LARGEST_PAGE = 1000;

/** One list for one `filter`. Returns `{ element, add(result), reload() }`. */
export function resultList({ source, filter, makeRow, isGoing, signal }) {
  const [list, note, shown] = [h("ul.rows"), h("div", loading()), []];
  const moreButton = button("", () => loadAndFocus(shown.length, PAGE), { hidden: true });
  const heardOf = new Set();
  let [room, total] = [PAGE, 0];
  let held = []; // what landed while a page was on its way
  let queue = Promise.resolve();

  const matches = ({ status, tags }) =>
    (!filter.status || status === filter.status) && (!filter.tag || tags.includes(filter.tag));

  function insert(result) {
    const place = shown.findLastIndex((row) => row.position <= result.position) + 1;
    if (shown[place - 1]?.position === result.position || place >= room) return;
    const row = { position: result.position, element: makeRow(result) };
    list.insertBefore(row.element, shown[place]?.element ?? null);
    shown.splice(place, 0, row);
    if (shown.length <= room) return;
    const last = shown.at(-1).element;
    if (last.contains(document.activeElement) || last.querySelector("[aria-expanded=true]")) room++;
    else shown.pop().element.remove();
  }

  function showWhatIsLeft() {
    const left = Math.max(total, heardOf.size) - shown.length;
    fill(moreButton, ngettext("Show more ({n} left)", "Show more ({n} left)", left));
    moreButton.hidden = left <= 0;
    fill(note, !shown.length && nothing());
  }

  function nothing() {
    if (filter.status || filter.tag) return empty(_("No result matches these filters"));
    if (isGoing()) return loading(_("Waiting for the first result…"));
    return empty(_("No results"), _("The run ended before any case was scored."));
  }

  async function read(offset, limit) {
    held ??= [];
    const page = await source.page({ ...filter, offset, limit }).catch((error) => {
      const again = button(_("Try again"), () => loadAndFocus(offset, limit));
      if (!signal?.aborted) fill(note, h("div.stack", errorBox(error), h("div.cluster", again)));
    });
    if (!page) return;
    room = Math.max(room, offset + limit);
    total = page.total;
    [...page.results, ...held].forEach(insert);
    held = null;
    showWhatIsLeft();
  }

  function load(offset, limit) {
    return (queue = queue.then(() => read(offset, limit)));
  }

  /** For a button that may go away once it has been used. */
  async function loadAndFocus(offset, limit) {
    await load(offset, limit);
    shown[offset]?.element.querySelector("button").focus();
  }

  function add(result) {
    if (!matches(result)) return;
    heardOf.add(result.position);
    if (held) return void held.push(result);
    insert(result);
    showWhatIsLeft();
  }

  load(0, PAGE);
  const reload = () => load(0, Math.min(room, LARGEST_PAGE));
  return { element: h("div", list, note, h("div.more", moreButton)), add, reload };
}
