// Figures and times, in the reader's language.

import { _, language } from "./i18n.js";

const NOTHING = "–";
const SPANS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export function number(value, options) {
  return value == null ? NOTHING : value.toLocaleString(language(), options);
}

export function score(value) {
  return number(value, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
}

/** Only none is 0%, and only all is 100%. */
export function percent(value) {
  const nearAnEnd = (value > 0 && value < 0.005) || (value >= 0.995 && value < 1);
  const shown = nearAnEnd ? Math.min(Math.max(value, 0.001), 0.999) : value;
  return number(shown, { style: "percent", maximumFractionDigits: nearAnEnd ? 1 : 0 });
}

/** A cost of null is unknown, which is not the same as free. */
export function money(usd) {
  if (usd == null) return _("cost unknown");
  const digits = usd && usd < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return number(usd, { style: "currency", currency: "USD", ...digits });
}

/** As `money`, under a label that already says "Cost". */
export function amount(usd) {
  return usd == null ? _("Unknown") : money(usd);
}

export function duration(seconds) {
  if (seconds == null) return NOTHING;
  const [unit, value] = seconds < 120 ? ["second", seconds] : ["minute", seconds / 60];
  return number(value, { style: "unit", unit, maximumFractionDigits: value < 1 ? 2 : 1 });
}

export function dateTime(iso) {
  return new Date(iso).toLocaleString(language(), { dateStyle: "medium", timeStyle: "short" });
}

export function ago(iso) {
  const seconds = Math.max(0, (Date.now() - new Date(iso)) / 1000);
  if (seconds > 7 * 86400) return dateTime(iso);
  const [unit, size] = SPANS.find(([, length]) => seconds >= length) ?? ["second", Infinity];
  const words = new Intl.RelativeTimeFormat(language(), { numeric: "auto" });
  return words.format(-Math.floor(seconds / size), unit);
}
