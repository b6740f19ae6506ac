// What the service has held back or noticed by itself, for a person to decide.

import { call } from "../api.js";
import { h } from "../dom.js";
import { feed } from "../feed.js";
import { count, nameOf } from "../format.js";
import { actionButton, card, row, rows } from "../parts/cards.js";
import { pager } from "../parts/pager.js";
import { productLabel } from "../parts/product-link.js";
import { productSearch } from "../parts/product-search.js";
import { holdBack, leaveUngrouped, release } from "./corrections.js";
import { questions } from "./questions.js";

export const title = "Review";
export const purpose = "What is held back from shoppers, and what looks like variants.";

const REFRESH_MS = 15_000;
const heldPages = pager("item", 15, "held");
const groupPages = pager("group", 6, "groups");

export function open(life) {
  const marking = productSearch("hold", "Hold back what is not a product", holdBack);
  const [held, alike, asking] = [h("div"), h("div"), questions()];
  const holding = feed(held, life, {
    load: (page, signal) => call("GET", "held-back", { query: heldPages.query(page), signal }),
    draw: ({ total, items }, page) => [
      rows(items.map(heldRow), "No fee, placeholder or product that stopped selling."),
      heldPages.draw(page, total),
    ],
    everyMs: REFRESH_MS,
  });
  const grouping = feed(alike, life, {
    load: (page, signal) => call("GET", "review", { query: groupPages.query(page), signal }),
    draw: ({ variants: { total, groups } }, page) => [
      rows(
        groups.map((likely) => groupRow(likely, asking)),
        "No products look like variants of one.",
      ),
      groupPages.draw(page, total),
    ],
    everyMs: REFRESH_MS,
  });

  function ask(asked) {
    holding.ask(heldPages.pageOf(asked));
    grouping.ask(groupPages.pageOf(asked));
  }

  const why = "Grouped products are suggested as one, so a red shirt won't suggest the blue.";
  const layout = h(
    "div.workbench.even",
    card("Held back", [h("div.padded", marking.element), held]),
    card("Likely variants", [h("p.padded.note", why), alike]),
  );
  return { content: [layout, ...asking.elements], ask };
}

function heldRow(held) {
  return row(
    held.item,
    productLabel(held),
    `${held.detail} Sold in ${count(held.baskets, "basket")}.`,
    actionButton("undo", "Release", held, () => release(held, held.overrule)),
  );
}

function groupRow(likely, asking) {
  const parent = { item: likely.parent, name: likely.name };
  const name = nameOf(parent);
  const variant = (one) =>
    h("div.variant", h("span", productLabel(one)), h("span", count(one.baskets, "basket")));
  return row(
    likely.parent,
    h("strong", name),
    likely.items.map(variant),
    actionButton("versions", "Group", parent, () => asking.group(likely, name)),
    actionButton("close", "Keep separate", parent, () => leaveUngrouped(likely, name)),
  );
}
