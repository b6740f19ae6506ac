// Builds a cart, and shows and corrects its suggestions.

import { call, isAdmin } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { count, nameOf } from "../format.js";
import { card, iconButton, row } from "../parts/cards.js";
import { customerField } from "../parts/customer-field.js";
import { icon } from "../parts/icons.js";
import { productLink } from "../parts/product-link.js";
import { productSearch } from "../parts/product-search.js";
import { empty, noRules } from "../parts/states.js";
import { go, linkWith, route } from "../route.js";
import { questions } from "./questions.js";
import { shopPage } from "./shop-page.js";
import { drawSuggestions, drawVerdict, productsOf } from "./suggestions.js";

export const title = "Try a cart";
export const purpose = "See what a shopper would be shown, and correct it.";

const REFRESH_MS = 3_000;
const STARTERS = 6;

const cartItems = () => [...new Set(route().asked.getAll("item"))];
const add = ({ item }) => go(linkWith({ item: [...new Set([...cartItems(), item])] }));

export function open(life) {
  const askAgain = () => ask(route().asked);
  const adding = productSearch("add", "Add a product", add);
  const wondering = productSearch("why", "Ask about a product", ({ item }) =>
    go(linkWith({ why: item })),
  );
  const [customer, page, asking] = [customerField(life, askAgain), shopPage(askAgain), questions()];
  const [lines, suggestions] = [h("div"), h("div")];
  const verdict = h("div", { "aria-live": "polite" });
  const tally = h("p.note", { role: "status" });
  const missing = card("Why is something missing?", h("div.padded", wondering.element, verdict));
  let known = { names: {}, unknown_items: [] }; // The latest explanation.

  const answers = feed(suggestions, life, { load, draw, everyMs: REFRESH_MS });
  const offering = feed(h("div"), life, {
    load: (_, signal) => call("GET", "status", { signal }),
    draw: ({ customers }) => void (customer.element.hidden = !customers.enabled),
  });

  function load(question, signal) {
    return Promise.all([
      page.explain(question, signal),
      !question.items.length && call("GET", "products", { query: { limit: STARTERS }, signal }),
    ]);
  }

  function draw([explanation, starters], { items, why, customerId }) {
    known = explanation;
    const { recommendations, reason } = explanation.answer;
    drawLines();
    show(verdict, explanation.why_not && drawVerdict(explanation, why, asking, close));
    const hasAnswer = items.length > 0 || Boolean(customerId && recommendations.length);
    show(tally, hasAnswer && count(recommendations.length, "suggestion"));
    page.element.hidden = !hasAnswer;
    page.draw(recommendations);
    if (hasAnswer) return drawSuggestions(explanation, asking);
    return reason === "no_rules_yet" ? noRules() : emptyCart(starters);
  }

  function drawLines() {
    const products = cartItems().map(productsOf(known));
    const drawn = products.map((product) => line(product, known.unknown_items, adding.input));
    show(lines, drawn.length > 0 && h("ul.rows", { "aria-label": "Cart" }, drawn));
  }

  function close() {
    wondering.input.focus();
    go(linkWith({ why: null }));
  }

  function ask(asked) {
    const items = cartItems();
    const why = (items.length && asked.get("why")) || null;
    missing.hidden = !items.length;
    drawLines();
    show(verdict);
    show(tally);
    answers.ask({ items, why, customerId: customer.id() });
  }

  if (isAdmin()) offering.ask();
  page.element.hidden = true;
  const cart = card("Cart", [h("div.padded.fields", customer.element, adding.element), lines]);
  const layout = h(
    "div.workbench.trial",
    cart,
    h("div.stack", page.element, card("Suggestions", suggestions, tally)),
    missing,
  );
  return { content: [layout, ...asking.elements], ask };
}

function line(product, unknown, search) {
  const remove = () => {
    search.focus();
    go(linkWith({ item: cartItems().filter((item) => item !== product.item) }));
  };
  const notes = [product.name && product.item, unknown.includes(product.item) && "Not sold yet"];
  return row(
    product.item,
    h("strong", productLink(product)),
    notes.filter(Boolean).join(" · "),
    iconButton("close", `Remove ${nameOf(product)}`, remove),
  );
}

function emptyCart({ products }) {
  const starter = (product) =>
    h(
      "button.chip",
      { onclick: () => add(product), "data-key": product.item, title: product.item },
      icon("plus"),
      h("span", nameOf(product)),
    );
  return empty(
    "cart",
    "The cart is empty",
    h("p", "Search for a product, or start with a bestseller."),
    h("div.chips", products.map(starter)),
  );
}
