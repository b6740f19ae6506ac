// The controls of the whole shop and of its categories, and the products that have their own.

import { call } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { whole } from "../format.js";
import { actionButton, card, row, rows } from "../parts/cards.js";
import { field } from "../parts/form-dialog.js";
import { pager } from "../parts/pager.js";
import { productLabel } from "../parts/product-link.js";
import { notice } from "../parts/states.js";
import { link } from "../route.js";
import { boostWords, marginWords } from "./control-words.js";
import { setForShop } from "./corrections.js";
import { boostRow, hiddenRow, ignoredRow, neverWithRow, pinRows } from "./product-controls.js";
import { openProduct } from "./product.js";
import { questions } from "./questions.js";

export const title = "Controls";
export const purpose = "What you have set. To control one product, open its page.";

const REFRESH_MS = 5_000;
const CATEGORY_ROWS = 50;
const pages = pager("product", 25);

const labelled = (drawRow) => (product, asking) => drawRow(productLabel(product), product, asking);
// Each filter of the products' list, with its label and a product's rows.
const KINDS = new Map([
  ["hidden", ["Hidden", labelled(hiddenRow)]],
  ["ignored", ["Ignored", labelled(ignoredRow)]],
  ["pinned", ["Pinned", (owner, asking) => pinRows(owner, asking, { namesOwner: true })]],
  ["never_with", ["Never together", exclusionRows]],
  ["boosted", ["Boosted or buried", labelled(boostRow)]],
]);

export function open(life) {
  const asking = questions();
  const [shop, categories, products] = [h("div"), h("div"), h("div")];
  const filter = h("input", { id: "category", type: "search", autocomplete: "off" });
  let known = null; // The shop's latest controls.

  const showCategories = () => show(categories, known && drawCategories(known, filter, asking));
  filter.oninput = showCategories;
  const settings = feed(shop, life, {
    load: (_, signal) => call("GET", "controls", { signal }),
    draw(controls) {
      known = controls;
      showCategories();
      return drawShop(controls, asking);
    },
    everyMs: REFRESH_MS,
  });
  const listing = feed(products, life, {
    load: loadProducts,
    draw: (found, question) => drawProducts(found, question, asking),
    everyMs: REFRESH_MS,
  });

  function ask(asked) {
    const only = KINDS.has(asked.get("only")) ? asked.get("only") : "hidden";
    listing.ask({ only, page: pages.pageOf(asked) });
  }

  settings.ask();
  const layout = h(
    "div.workbench.even",
    card("Products", products),
    h(
      "div.stack",
      card("Every cart", shop),
      card("Categories", [h("div.padded", field("Find a category", filter)), categories]),
    ),
  );
  return { content: [layout, ...asking.elements], actions: openProduct().element, ask };
}

function drawShop(controls, asking) {
  const isLeftOut = controls.exclude_cart_categories;
  const wordsIf = (isOn) =>
    isOn
      ? "Nothing is suggested from a category that is in the cart, unless it is pinned."
      : "Products from the cart's own categories may be suggested.";
  const leaveOut = "Leave out the cart's own categories";
  const toggle = h("button.switch", {
    role: "switch",
    "aria-label": leaveOut,
    "aria-checked": isLeftOut,
    onclick: () =>
      setForShop("the setting", { exclude_cart_categories: !isLeftOut }, wordsIf(!isLeftOut)),
  });
  return [
    !controls.boosts_apply &&
      notice("warning", "Boosts have no effect", h("p", "This shop is set to pick by lift alone.")),
    rows([
      row("categories", leaveOut, wordsIf(isLeftOut), toggle),
      row(
        "margin",
        "Favour higher margins",
        [`${marginWords(controls.margin_boost)}. `, !controls.has_margins && lacking("margin")],
        actionButton("controls", "Change", { name: "how margin counts" }, () =>
          asking.boostMargin(controls.margin_boost),
        ),
      ),
    ]),
  ];
}

function lacking(column) {
  const upload = h("a", { href: link("uploads") }, "Upload your products");
  return [`No product has a ${column} yet. `, upload, " with that column."];
}

/** Those that are boosted or buried come first. */
function drawCategories(controls, filter, asking) {
  const boosts = new Map(Object.entries(controls.category_boosts));
  const all = [...new Set([...boosts.keys(), ...controls.categories])];
  const found = all.filter((name) => name.toLowerCase().includes(filter.value.toLowerCase()));
  const category = (name) =>
    row(
      name,
      name,
      boosts.has(name) && boostWords(boosts.get(name)),
      actionButton("controls", "Boost or bury", { name }, () =>
        asking.boostCategory(name, boosts.get(name)),
      ),
    );
  const none = all.length ? "No category matches." : lacking("category");
  return [
    h("div.scrolling", rows(found.slice(0, CATEGORY_ROWS).map(category), none)),
    found.length > CATEGORY_ROWS && h("footer", `${whole(found.length)} match. Type for others.`),
  ];
}

async function loadProducts({ only, page }, signal) {
  const load = async (kind) => {
    const query = { only: kind, ...(kind === only ? pages.query(page) : { limit: 1 }) };
    return [kind, await call("GET", "products", { query, signal })];
  };
  return new Map(await Promise.all([...KINDS.keys()].map(load)));
}

function drawProducts(found, { only, page }, asking) {
  const chip = ([kind, [label]]) =>
    h(
      "a.chip",
      { href: link("controls", { only: kind }), "aria-current": kind === only },
      `${label} `,
      h("span.tally", whole(found.get(kind).total)),
    );
  const [{ total, products }, [, rowsOf]] = [found.get(only), KINDS.get(only)];
  return [
    h("nav.chips.inset", { "aria-label": "Kinds of control" }, [...KINDS].map(chip)),
    rows(
      products.flatMap((product) => rowsOf(product, asking)),
      "No product has this control.",
    ),
    pages.draw(page, total),
  ];
}

/** A pair is listed once, under the product that holds it. */
function exclusionRows(product) {
  const own = product.never_with.filter(({ owner }) => owner === product.item);
  return own.map((entry) => neverWithRow(product, entry, ["Never with ", productLabel(product)]));
}
