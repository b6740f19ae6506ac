// A product's picture, over a placeholder that shows if there is none or it fails to load.

import { h } from "../dom.js";
import { icon } from "./icons.js";

/** A relative address belongs to the shop's page, whose own address is not known here. */
export function picture({ image }) {
  const attributes = { src: image, alt: "", loading: "lazy", referrerpolicy: "no-referrer" };
  return h("div.picture", icon("product"), /^https?:/i.test(image) && h("img", attributes));
}
