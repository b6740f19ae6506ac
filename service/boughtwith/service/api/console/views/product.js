// One product: its state and controls, what is suggested with it, and where it is suggested.

import { call, nullIfMissing } from "../api.js";
import { focusOn, h, show } from "../dom.js";
import { feed } from "../feed.js";
import { count, moment, money, nameOf, tenths } from "../format.js";
import { card, row, rows } from "../parts/cards.js";
import { graph } from "../parts/graph.js";
import { icon } from "../parts/icons.js";
import { pager } from "../parts/pager.js";
import { picture } from "../parts/picture.js";
import { productLabel, productLink, stateOf } from "../parts/product-link.js";
import { productSearch } from "../parts/product-search.js";
import { empty, notice } from "../parts/states.js";
import { go, link, productAddress, route } from "../route.js";
import { DECISIONS } from "./change-words.js";
import { ordinal } from "./control-words.js";
import { keepApart } from "./corrections.js";
import { boostRow, hiddenRow, ignoredRow, neverWithRow, pinRows } from "./product-controls.js";
import { questions } from "./questions.js";
import { shopPage } from "./shop-page.js";
import { drawSuggestions, remedyButton } from "./suggestions.js";

export const title = "Product";
export const purpose = "What is suggested with it, where it is suggested, and its controls.";

const REFRESH_MS = 15_000;
const pages = pager("product", 50);

export const openProduct = () =>
  productSearch("open", "Open a product", ({ item }) => go(productAddress(item)));

export function open(life) {
  const [page, asking] = [shopPage(() => ask(route().asked)), questions()];
  const [controls, pins, apart, suggestions, places, ties] = Array.from({ length: 6 }, () =>
    h("div"),
  );
  const summary = h("section.card", { "aria-label": "Summary" });
  let shown = null;

  const pinning = productSearch("pin", "Pin a product", (other) => asking.pin([shown], other), {
    anyId: true,
  });
  const parting = productSearch("never", "Never suggest with", (other) => keepApart(shown, other));
  const details = h(
    "div.workbench",
    { hidden: "" },
    h(
      "div.stack",
      card("Controls", controls),
      card("Pins", [h("div.padded", pinning.element), pins]),
      card("Never with", [h("div.padded", parting.element), apart]),
    ),
    h(
      "div.stack",
      page.element,
      card("Suggestions", suggestions),
      card("Where it is suggested", places),
    ),
    card("Neighbours", ties),
  );
  const answers = feed(summary, life, { load, draw, everyMs: REFRESH_MS });

  function load({ item, number }, signal) {
    if (!item) return [];
    const query = { item, limit: page.limit(), offset: pages.query(number).offset };
    const asked = call("GET", "product", { query, signal }).catch(nullIfMissing);
    return Promise.all([
      asked,
      page.explain({ items: [item] }, signal),
      call("GET", "neighbours", { query: { item }, signal }),
      asked.then((product) => product && decisionOn(product.state, signal)),
    ]);
  }

  function draw([product, explanation, neighbours, decision], { number }) {
    shown = product;
    details.hidden = !product;
    if (!product) {
      return empty("search", "There is no such product", h("p", "Search for it by name or id."));
    }
    const own = [
      hiddenRow("Hide", product, asking),
      ignoredRow("Ignore", product, asking),
      boostRow("Boost or bury", product, asking),
    ];
    const exclusions = product.never_with.map((entry) => neverWithRow(product, entry));
    show(controls, rows(own));
    show(pins, rows(pinRows(product, asking), "Pins come first with this product, in your order."));
    show(apart, rows(exclusions, "It may be suggested with any product."));
    page.draw(explanation.answer.recommendations);
    show(suggestions, drawSuggestions(explanation, asking));
    show(places, drawPlaces(product.suggested_with, number, page.limit()));
    show(ties, drawNeighbours(neighbours));
    return drawSummary(product, decision);
  }

  function ask(asked) {
    const item = asked.get("item");
    if (shown && shown.item !== item) {
      // The controls that are up would change the product that was left.
      details.hidden = true;
      show(summary);
      scrollTo(0, 0);
      focusOn(summary);
    }
    answers.ask({ item, number: pages.pageOf(asked) });
  }

  return { content: [summary, details, ...asking.elements], actions: openProduct().element, ask };
}

/** The newest change to the field that keeps a product from shoppers, if that is still listed. */
async function decisionOn({ item, cause, remedy }, signal) {
  if (!remedy || cause === "stopped_selling") return null;
  const kind = ["sold_out", "unlisted"].includes(cause) ? null : DECISIONS;
  const { changes } = await call("GET", "changes", { query: { item, kind }, signal });
  return changes.find(({ edits }) => edits.some(({ field }) => field in remedy));
}

function drawSummary(product, decision) {
  const { item, name, category, details, baskets, state, variants } = product;
  const inMoney = (amount) => money({ amount, currency: details.currency });
  const price = details.price != null && inMoney(details.price);
  const profit = product.margin != null && `Margin ${inMoney(product.margin)}`;
  const facts = [name && item, category, price, profit, `Sold in ${count(baskets, "basket")}`];
  const leadTo = (view, label) =>
    h("a.button.small", { href: link(view, { item }) }, icon(view), label);
  const parent = product.product !== item && productLink({ item: product.product });
  return h(
    "div.summary",
    picture(details),
    h(
      "div",
      h("h2", nameOf(product)),
      h("p.note", facts.filter(Boolean).join(" · ")),
      parent && h("p.note", "A variant of ", parent, ", and suggested as that product."),
      variants.length > 0 &&
        h(
          "p.note",
          "Variants: ",
          variants.map((variant, place) => [place && ", ", productLabel(variant)]),
        ),
    ),
    h(
      "div.buttons",
      leadTo("cart", "Try in a cart"),
      leadTo("rules", "Its rules"),
      leadTo("changes", "Its changes"),
    ),
    state.cause === "shown"
      ? notice("ok", "Shoppers can be shown this product")
      : notice(
          "warning",
          stateOf(product),
          h("p", state.detail, decision && ` Set by ${decision.who}, ${moment(decision.at)}.`),
          remedyButton(product, state),
        ),
  );
}

function drawPlaces({ total, complete, products }, number, limit) {
  const place = (other) =>
    row(other.item, productLabel(other), [
      `Shown ${ordinal(other.place)} of ${limit}`,
      other.source === "pin" ? ", pinned" : `, at ${tenths(other.lift)}× lift`,
    ]);
  return [
    h("div.scrolling", rows(products.map(place), "No product's page suggests it.")),
    !complete && h("footer", "Only the likeliest pages were checked, so there may be more."),
    pages.draw(number, total),
  ];
}

function drawNeighbours(neighbours) {
  if (neighbours.nodes.length < 2) return rows([], "None of its ties stands out from chance.");
  return [
    h("div.inset", graph(neighbours)),
    h(
      "footer",
      "A thicker line is a higher lift with the product in the middle, and a larger dot is in ",
      "more baskets. Faint lines join neighbours that go together too.",
    ),
  ];
}
