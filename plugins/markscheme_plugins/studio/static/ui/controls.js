// Buttons and form fields.

import { fill, h, newId } from "../lib/dom.js";
import { icon } from "./icons.js";

/**
 * `kind` is primary, danger or quiet. While an async `onclick` runs, the button is busy and takes
 * no second click. With `iconOnly`, the label is for screen readers and the tooltip.
 */
export function button(label, onclick, { kind, icon: name, iconOnly, ...attributes } = {}) {
  const named = iconOnly ? { "aria-label": label, title: label } : {};
  const element = h(
    ["button.button", kind, iconOnly && "square"].filter(Boolean).join("."),
    { type: "button", ...named, ...attributes },
    name && icon(name),
    !iconOnly && label,
  );
  element.addEventListener("click", async (event) => {
    if (element.ariaBusy || !onclick) return;
    element.ariaBusy = "true";
    try {
      await onclick(event);
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/** A labelled control. The element's `setProblems(texts)` shows problems beside it. */
export function field(label, control, hint) {
  const [hintId, problemId] = [newId(), newId()];
  const problems = h("div.problem", { id: problemId });
  control.id ||= newId();
  control.setAttribute("aria-describedby", hint ? `${hintId} ${problemId}` : problemId);
  const element = h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    hint && h("p.hint", { id: hintId }, hint),
    problems,
  );
  element.setProblems = (texts) => {
    fill(problems, texts.map((text) => h("p", text)));
    control.ariaInvalid = texts.length ? "true" : null;
  };
  return element;
}

export function textInput(value, onChange, attributes) {
  const oninput = (event) => onChange(event.target.value);
  return h("input", { type: "text", autocomplete: "off", value: value ?? "", oninput, ...attributes });
}

export function textArea(value, onChange, attributes) {
  const oninput = (event) => onChange(event.target.value);
  return h("textarea", { rows: 3, value: value ?? "", oninput, ...attributes });
}

/** `choices` is a list of [value, label]. */
export function select(choices, value, onChange, attributes) {
  return h(
    "select",
    { value, onchange: (event) => onChange(event.target.value), ...attributes },
    choices.map(([choice, label]) => h("option", { value: choice }, label)),
  );
}

export function checkbox(label, checked, onChange, attributes) {
  const onchange = (event) => onChange(event.target.checked);
  return h("label.choice", h("input", { type: "checkbox", checked, onchange, ...attributes }), label);
}

/** Checkboxes for any number of names. One that is chosen but unknown is still shown. */
export function choices(legend, known, chosen, onChange, attributes) {
  const picked = new Set(chosen);
  const box = (name) => {
    const toggle = (on) => {
      picked[on ? "add" : "delete"](name);
      onChange([...picked]);
    };
    return checkbox(name, picked.has(name), toggle, attributes);
  };
  const names = [...new Set([...known, ...chosen])];
  return h("fieldset.field", h("legend", legend), h("div.cluster", names.map(box)));
}
