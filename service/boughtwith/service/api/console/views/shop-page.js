// The suggestions as the shop's page draws them, and how many that page asks for.

import { call } from "../api.js";
import { h, show } from "../dom.js";
import { money } from "../format.js";
import { card } from "../parts/cards.js";
import { select } from "../parts/form-dialog.js";
import { picture } from "../parts/picture.js";
import { productLink } from "../parts/product-link.js";
import { link } from "../route.js";

const SAVED = "boughtwith.shown";
const SIZES = Array.from({ length: 30 }, (_, place) => place + 1);
const WIDGET_SIZE = 4;

/** `onResize` is called when another number is chosen. This browser remembers it. */
export function shopPage(onResize) {
  const saved = Number(localStorage.getItem(SAVED));
  const options = SIZES.map((size) => [size, String(size)]);
  const size = select("shown", options, SIZES.includes(saved) ? saved : WIDGET_SIZE);
  size.onchange = () => {
    localStorage.setItem(SAVED, size.value);
    onResize();
  };
  const tiles = h("div");
  const sizing = h("div.sizing", h("label", { for: size.id }, "Your page shows"), size);
  const limit = () => Number(size.value);

  /** A short list is not the start of a longer one, so this asks with the page's very limit. */
  async function explain({ items, why, customerId }, signal) {
    const asked = { items, limit: limit(), customer_id: customerId };
    const body = { ...asked, why_not: why, max_rules: why ? 1 : 0 };
    return { ...(await call("POST", "explain", { body, signal })), cart: items };
  }

  return {
    element: card("What shoppers see", tiles, sizing),
    limit,
    explain,
    draw: (lines) => show(tiles, drawTiles(lines)),
  };
}

function drawTiles(lines) {
  if (!lines.length) return h("p.note.no-rows", "The page shows nothing.");
  const isBare = lines.every(({ image, price }) => !image && price == null);
  const upload = h("a", { href: link("uploads") }, "Upload your products");
  return [
    h("ol.tiles", { "data-bare": isBare }, lines.map(tile)),
    isBare && h("footer", h("p", upload, " to see their pictures and prices.")),
  ];
}

function tile(line) {
  return h(
    "li",
    { "data-key": line.item },
    picture(line),
    h("div", productLink(line)),
    line.price != null && h("strong", money({ amount: line.price, currency: line.currency })),
  );
}
