// A modal form, and its fields.

import { h } from "../dom.js";

/** `element` goes in the view, so that the form ends with it. */
export function formDialog() {
  const element = h("dialog", { "aria-labelledby": "form-title" });

  /** `submit()` is called once the fields in `body` are valid, and `label` is on its button. */
  function ask({ title, body, label, submit }) {
    const onsubmit = (event) => {
      event.preventDefault();
      element.close();
      submit();
    };
    const buttons = h(
      "div.buttons",
      h("button.button", { type: "button", onclick: () => element.close() }, "Cancel"),
      h("button.button.primary", label),
    );
    const heading = h("h2", { id: "form-title" }, title);
    element.replaceChildren(h("form.stack", { onsubmit }, heading, body, buttons));
    element.showModal();
  }

  return { element, ask };
}

export function field(label, control) {
  return h("div.field", h("label", { for: control.id }, label), control);
}

/** `options` are pairs of a value and its label. */
export function select(id, options, chosen) {
  const option = ([value, label]) =>
    h("option", { value, selected: value === chosen ? "" : null }, label);
  return h("select", { id }, options.map(option));
}
