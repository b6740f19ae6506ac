// Searches, sorts and pages through the live rules.

import { call } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { percent, tenths, whole } from "../format.js";
import { icon } from "../parts/icons.js";
import { pager } from "../parts/pager.js";
import { productLabel } from "../parts/product-link.js";
import { TYPING_MS } from "../parts/product-search.js";
import { empty, noRules } from "../parts/states.js";
import { table } from "../parts/table.js";
import { go, link, linkWith } from "../route.js";

export const title = "Rules";
export const purpose = "What the orders have taught. Choose any product to open its page.";

const pages = pager("rule", 25);
const ORDERS = new Map([
  ["count", "Most baskets"],
  ["-count", "Fewest baskets"],
  ["confidence", "Highest confidence"],
  ["-confidence", "Lowest confidence"],
  ["lift", "Highest lift"],
  ["-lift", "Lowest lift"],
]);
// The highest lifts are rare coincidences, and a poor first sight of a shop.
const USUAL_ORDER = "count";

const LEGEND =
  "Confidence is the share of baskets with the first products that also hold the last. " +
  "Lift compares that with its share of all baskets.";

export function open(life) {
  const search = h("input", { id: "words", type: "search", placeholder: "Product name or id" });
  const order = h(
    "select",
    { id: "order", onchange: () => go(linkWith({ sort: order.value, page: null })) },
    [...ORDERS].map(([value, label]) => h("option", { value }, label)),
  );
  const [narrowed, found] = [h("div.chips"), h("div")];
  const rules = feed(found, life, { load: loadRules, draw: drawRules });
  const listing = h("section.card.rules");
  let last = {};
  let typing;

  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      typing = null;
      go(linkWith({ q: search.value, page: null }), { replace: true });
    }, TYPING_MS);
  };
  life.addEventListener("abort", () => clearTimeout(typing));

  function ask(asked) {
    const [q, item, page] = [asked.get("q") ?? "", asked.get("item"), pages.pageOf(asked)];
    const sort = ORDERS.has(asked.get("sort")) ? asked.get("sort") : USUAL_ORDER;
    if (!typing) search.value = q;
    order.value = sort;
    narrowed.hidden = !item;
    show(narrowed, item && onlyWith(item));
    if (item !== last.item) scrollTo(0, 0);
    else if (page !== last.page) listing.scrollIntoView({ block: "start" });
    last = { item, page };
    rules.ask({ q, item, sort, page });
  }

  const toolbar = h(
    "div.toolbar",
    h(
      "div.field",
      h("label", { for: search.id }, "Search"),
      h("div.search", icon("search"), search),
    ),
    h("div.field", h("label", { for: order.id }, "Sort by"), order),
    h("p.note", LEGEND),
    narrowed,
  );
  listing.append(toolbar, found);
  return { content: [listing], ask };
}

function loadRules({ q, item, sort, page }, signal) {
  const sorting = { sort: sort.replace("-", ""), descending: !sort.startsWith("-") };
  return call("GET", "rules", { query: { q, item, ...sorting, ...pages.query(page) }, signal });
}

function drawRules({ total, rules }, { q, item, sort, page }) {
  if (!total && !q && !item) return noRules();
  if (!total) {
    const all = h("a.button", { href: link("rules") }, "Show all rules");
    return empty("search", "No rule matches", h("p", "Try fewer words, or another product."), all);
  }
  const keyOf = (rule) => JSON.stringify([rule.antecedent, rule.consequent]);
  return [
    rules.length
      ? table(title, columns(sort), rules, keyOf)
      : empty("search", "This page is past the last rule"),
    pages.draw(page, total),
  ];
}

function columns(sort) {
  const figure = (field, label, cell) => {
    const sorted = { [field]: "descending", [`-${field}`]: "ascending" }[sort];
    return { label, cell, sorted, kind: "number" };
  };
  return [
    {
      label: "Baskets with",
      kind: "wide",
      cell: (rule) =>
        rule.antecedent.map((one, place) => h("div", place && "+ ", productLabel(one))),
    },
    { label: "Also hold", kind: "wide", cell: (rule) => productLabel(rule.consequent) },
    figure("count", "Baskets", (rule) => whole(rule.count)),
    figure("confidence", "Confidence", (rule) => [
      h("meter", { value: rule.confidence, "aria-hidden": true }),
      h("span.share", percent(rule.confidence)),
    ]),
    figure("lift", "Lift", (rule) => `${tenths(rule.lift)}×`),
  ];
}

function onlyWith(item) {
  const attributes = { href: linkWith({ item: null, page: null }), title: "Show all rules" };
  return h("a.chip", attributes, h("span", `Only rules with ${item}`), icon("close"));
}
