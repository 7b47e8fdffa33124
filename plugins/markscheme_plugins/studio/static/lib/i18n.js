// Text for people, from the same gettext catalogues as the command line.

let catalogue = { language: "en", messages: {}, plurals: null };

/**
 * `messages` maps English to its translation, and a singular with a NUL after it to a list of forms.
 * `plurals` has the form's index for each count below 200: gettext's own formula would need eval.
 */
export function useCatalogue(loaded) {
  catalogue = loaded;
  document.documentElement.lang = loaded.language;
}

export function language() {
  return catalogue.language;
}

export function _(message, values) {
  return place(catalogue.messages[message] ?? message, values);
}

/** For a word that English also uses in another sense, such as "Run" as a noun. */
export function pgettext(sense, message) {
  return catalogue.messages[`${sense}\x04${message}`] ?? message;
}

/** The count is the placeholder {n}. */
export function ngettext(singular, plural, count, values) {
  const form = catalogue.plurals?.[count < 200 ? count : 100 + (count % 100)];
  const text = catalogue.messages[`${singular}\0`]?.[form] ?? (count === 1 ? singular : plural);
  return place(text, { n: count.toLocaleString(language()), ...values });
}

function place(text, values = {}) {
  return text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}
