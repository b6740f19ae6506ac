// A product's name, leading to its page.

import { h } from "../dom.js";
import { nameOf } from "../format.js";
import { productAddress } from "../route.js";

export function productLink(product) {
  return h("a.product-link", { href: productAddress(product.item) }, nameOf(product));
}
