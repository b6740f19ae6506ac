// What suggestions sell, and whether they earn more than a hold-out. The words are the service's.

import { call } from "../api.js";
import { h } from "../dom.js";
import { feed } from "../feed.js";
import { change, count, days, money, percent, utcDay, whole } from "../format.js";
import { interval } from "../parts/interval.js";
import { productLink } from "../parts/product-link.js";
import { empty, notice, withCode } from "../parts/states.js";
import { table, withNote } from "../parts/table.js";
import { link } from "../route.js";

export const title = "Results";
export const purpose = "What suggestions sell, and whether they raise revenue.";

const NONE = "–";
const NEWEST_DAYS = 14;
const SYNTHETIC = "These results are synthetic: they come from the demo's made-up shoppers.";
const LEVELS = {
  proven_gain: "ok",
  proven_loss: "error",
  unreliable: "warning",
  no_totals: "warning",
};
const MEASURES = {
  revenue_per_cart: "Revenue per cart",
  conversion: "Conversion",
  order_value: "Order value",
};

const amounts = (sums) => (sums.length ? sums.map((sum) => h("div", money(sum))) : NONE);
const counted = (label, field) => ({ label, kind: "number", cell: (row) => whole(row[field]) });
const ATTRIBUTED = {
  label: "Attributed revenue",
  kind: "number",
  cell: (row) => amounts(row.attributed_revenue),
};
const DAY_COLUMNS = [
  { label: "Day (UTC)", kind: "wide", cell: ({ day }) => utcDay(day) },
  counted("Carts", "carts"),
  counted("Orders", "orders"),
  counted("Suggestions bought", "suggestions_bought"),
  ATTRIBUTED,
];
const PRODUCT_COLUMNS = [
  { label: "Product", kind: "wide", cell: productLink },
  counted("Shown", "shown"),
  counted("Bought", "bought"),
  ATTRIBUTED,
];
const TEST_COLUMNS = [
  {
    label: "Period",
    kind: "whole",
    cell: (test) => h("a", { href: link("results", { test: test.started }) }, period(test)),
  },
  { label: "Held out", kind: "number", cell: (test) => percent(test.holdout) },
  { label: "Carts", kind: "number", cell: (test) => whole(test.totals.carts) },
  { label: "Verdict", kind: "wide", cell: (test) => test.verdict.headline },
  {
    label: MEASURES.revenue_per_cart,
    kind: "number",
    cell: ({ uplift }) =>
      uplift ? withNote(estimate(uplift.revenue_per_cart), range(uplift.revenue_per_cart)) : NONE,
  },
];

export function open(life) {
  const region = h("div.stack.results");
  const { ask } = feed(region, life, {
    load: (_, signal) => call("GET", "results", { signal }),
    draw,
    everyMs: 60_000,
  });
  return { content: [region], ask };
}

function draw(running, asked) {
  const test = running.earlier.find(({ started }) => started === asked.get("test")) ?? running;
  const { state, headline, detail } = test.verdict;
  const explanation = h("p", withCode(detail));
  return [
    running.synthetic && notice("info", SYNTHETIC),
    test !== running &&
      h(
        "p",
        `An earlier test, of ${period(test)}. `,
        h("a", { href: link("results") }, "Back to the running one"),
      ),
    state === "no_data"
      ? h("section.card", empty("results", headline, explanation))
      : notice(LEVELS[state] ?? "info", headline, explanation),
    test.warnings.map(({ message }) => notice("warning", withCode(message))),
    state !== "no_data" && figures(test, asked),
    running.earlier.length > 0 &&
      listing("Earlier tests", TEST_COLUMNS, running.earlier, ({ started }) => started),
  ];
}

function figures(test, asked) {
  const products = (name, rows, note) =>
    listing(name, PRODUCT_COLUMNS, rows, ({ item }) => item, h("span.note", note));
  return [
    test.uplift && uplift(test),
    h("div.tile-grid", totals(test).map(tile)),
    h(
      "ul.readings.note",
      test.notes.map((note) => h("li", note)),
    ),
    h(
      "div.halves",
      products("Best products", test.best_products, "Bought most often"),
      products("Worst products", test.worst_products, "Shown often, and seldom bought"),
    ),
    byDay(test, asked),
  ];
}

function uplift({ uplift, shown, held_out }) {
  const size = ({ carts, orders }) => `${count(carts, "cart")}, ${count(orders, "order")}`;
  const all = Object.keys(MEASURES).map((field) => uplift[field]);
  const measure = ([field, label]) =>
    h(
      "div.tile",
      h("h3", label),
      h("p.value", { "data-figure": field }, estimate(uplift[field])),
      h("p.note", range(uplift[field])),
      interval(uplift[field], all),
    );
  return h(
    "section.card",
    { "aria-label": "Uplift" },
    h("header", h("h2", "Uplift against held-out carts")),
    h("div.measures", Object.entries(MEASURES).map(measure)),
    h(
      "footer",
      h("span", `With suggestions: ${size(shown)}`),
      h("span", `Held out: ${size(held_out)}`),
    ),
  );
}

function totals(test) {
  const { carts, orders, suggestions_bought: bought, attributed_revenue: revenue } = test.totals;
  return [
    ["carts", "Carts", whole(carts), period(test)],
    ["orders", "Orders", whole(orders), "Joined to those carts"],
    ["suggestions_bought", "Suggestions bought", whole(bought), "Shown, then ordered"],
    ["attributed_revenue", "Attributed revenue", amounts(revenue), "This is not uplift"],
  ];
}

function tile([field, label, value, note]) {
  return h(
    "section.card.tile",
    { "aria-label": label },
    h("h2", label),
    h("div.value", { "data-figure": field }, value),
    h("p.note", note),
  );
}

function byDay({ days }, asked) {
  const listed = asked.get("days") === "all" ? days : days.slice(-NEWEST_DAYS);
  const everyDay = link("results", { test: asked.get("test"), days: "all" });
  const more = listed.length < days.length && h("a", { href: everyDay }, `All ${days.length} days`);
  return listing("By day", DAY_COLUMNS, listed.toReversed(), ({ day }) => day, more);
}

function listing(name, columns, rows, keyOf, aside) {
  return h(
    "section.card",
    { "data-key": name },
    h("header", h("h2", name), aside),
    rows.length ? table(name, columns, rows, keyOf) : h("p.padded.note", "None so far."),
  );
}

const period = ({ started, ended }) =>
  ended ? days(started, ended) : `Since ${days(started, started)}`;
const estimate = (measure) => (measure.estimate == null ? NONE : change(measure.estimate));

function range({ low, high }) {
  if (low == null) return "Nothing to compare";
  return high == null ? `${change(low)} or more` : `${change(low)} to ${change(high)}`;
}
