// A product's picture, or a placeholder.

import { h } from "../dom.js";
import { icon } from "./icons.js";

/** A relative address belongs to the shop's page, whose own address is not known here. */
export function picture({ image }) {
  const attributes = { src: image, alt: "", loading: "lazy", referrerpolicy: "no-referrer" };
  return h("div.picture", /^https?:/i.test(image) ? h("img", attributes) : icon("product"));
}
