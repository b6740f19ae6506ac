// A product's name, leading to its page.

import { h } from "../dom.js";
import { capitalised, nameOf } from "../format.js";
import { productAddress } from "../route.js";

export function productLink(product) {
  return h("a.product-link", { href: productAddress(product.item) }, nameOf(product));
}

/** With its id, since two products may share a name, and a mark if shoppers never see it. */
export function productLabel(product) {
  const state = stateOf(product);
  return [
    productLink(product),
    product.name && [" ", h("span.note", product.item)],
    state && [" ", h("span.badge.warning", state)],
  ];
}

export function stateOf({ state, why_not_shown }) {
  const cause = state?.cause ?? why_not_shown ?? "shown";
  return cause !== "shown" && capitalised(cause).replaceAll("_", " ");
}
