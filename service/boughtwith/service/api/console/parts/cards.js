// A titled card, and the rows and small buttons in it.

import { h } from "../dom.js";
import { nameOf } from "../format.js";
import { icon } from "./icons.js";

export function card(heading, content, aside) {
  return h(
    "section.card",
    { "aria-label": heading },
    h("header", h("h2", heading), aside),
    content,
  );
}

/** `none` is said if there are no `items`. */
export function rows(items, none) {
  return items.length ? h("ul.rows", items) : h("p.note.no-rows", none);
}

export function row(key, title, note, ...buttons) {
  return h(
    "li",
    { "data-key": JSON.stringify(key) },
    h("div.about", h("div", title), note && h("div.note", note)),
    h("div.buttons", buttons),
  );
}

/** Its name for a screen reader includes the product's. */
export function actionButton(picture, label, product, onclick) {
  const name = `${label} ${nameOf(product)}`;
  return h("button.button.small", { onclick, "aria-label": name }, icon(picture), label);
}

/** Without `onclick` it is disabled, but keeps focus. */
export function iconButton(picture, name, onclick) {
  const attributes = { onclick, "aria-label": name, title: name, "aria-disabled": !onclick };
  return h("button.dismiss", attributes, icon(picture));
}
