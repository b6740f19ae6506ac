// What a cart is shown and why, and why another product is not, in plain words.

import { h } from "../dom.js";
import { count, list, percent, tenths } from "../format.js";
import { actionButton } from "../parts/cards.js";
import { icon } from "../parts/icons.js";
import { productLabel, productLink } from "../parts/product-link.js";
import { empty, noRules, notice } from "../parts/states.js";
import { ordinal } from "./control-words.js";
import { hide, lift, unpin } from "./corrections.js";

const WHY_EMPTY = {
  unknown_items: "Nothing in this cart has been sold yet.",
  too_little_evidence: "These products were not bought with any other often enough to tell.",
  all_filtered_out: "Everything that goes with this cart is hidden, sold out or held back.",
};
// For each state that is lifted here, the button's label and the state's name.
const REMEDIES = {
  hidden: ["Unhide", "hidden"],
  ignored: ["Stop ignoring", "ignored"],
  not_a_product: ["Release", "held back"],
  stopped_selling: ["Release", "held back"],
};
// A pin would change nothing in these cases.
const BEYOND_PINS = new Set(["suggested", "in_cart", "never_with"]);

/** An explanation's ids as products, with their names. */
export function productsOf({ names }) {
  return (item) => ({ item, name: Object.hasOwn(names, item) ? names[item] : null });
}

/** An id's name for a sentence. It has the id too if another product there has that name. */
function mention(item, explanation) {
  const { name } = productsOf(explanation)(item);
  const namesakes = Object.values(explanation.names).filter((other) => other === name);
  return namesakes.length > 1 ? `${name} (${item})` : (name ?? item);
}

export function drawSuggestions(explanation, asking) {
  const { recommendations, reason } = explanation.answer;
  if (reason === "no_rules_yet") return noRules();
  if (reason) return empty("cart", "This cart gets no suggestions", h("p", WHY_EMPTY[reason]));
  return [
    h(
      "ol.suggestions",
      { "aria-label": "Suggestions" },
      recommendations.map((line, place) => suggestion(line, place + 1, explanation, asking)),
    ),
    h(
      "footer",
      `Learnt from ${count(explanation.baskets, "basket")}. Lift compares baskets like this cart `,
      "with all baskets: at 1×, the cart makes no difference.",
    ),
  ];
}

function suggestion(line, place, explanation, { pin, keepApart }) {
  const cart = explanation.cart.map(productsOf(explanation));
  const owner = line.source === "pin" && productsOf(explanation)(explanation.pin_owners[line.item]);
  const [reason, badge] = grounds(line, place, owner, explanation);
  return h(
    "li",
    { "data-key": line.item },
    h(
      "div.about",
      h("h3", productLink(line)),
      line.name && h("span.note", line.item),
      h("p", reason),
    ),
    badge
      ? h("div.lift", h("span.badge", badge))
      : h("div.lift", h("strong", `${tenths(line.lift)}×`), h("span.note", " lift")),
    h(
      "div.buttons",
      owner
        ? actionButton("pin", "Unpin", line, () => unpin(owner, line))
        : cart.length > 0 && actionButton("pin", "Pin", line, () => pin(cart, line)),
      actionButton("hide", "Hide", line, () => hide(line)),
      cart.length > 0 && actionButton("never", "Not with this", line, () => keepApart(cart, line)),
    ),
  );
}

/** Why a line is shown, and the badge of one that has no lift. */
function grounds(line, place, owner, explanation) {
  if (line.source === "history") return ["This customer has bought it before.", "History"];
  if (!owner) return [evidence(line, line.because, explanation)];
  const pinnedTo = mention(owner.item, explanation);
  return [`Shown ${ordinal(place)}, because it is pinned to ${pinnedTo}.`, "Pinned"];
}

/** Lift is the confidence over the product's share of all baskets, these ones included. */
function evidence({ confidence, lift }, because, explanation) {
  const isWholeCart = because.length === 2 && explanation.cart.length === 2;
  const names = because.map((item) => mention(item, explanation));
  return [
    h("strong", percent(confidence)),
    ` of baskets with ${isWholeCart ? "both products" : list(names)} also hold this, `,
    `${tenths(lift)} times the rate across all baskets.`,
  ];
}

export function drawVerdict(explanation, asked, { pin }, close) {
  const { why_not: verdict, rules } = explanation;
  const [product, [best]] = [productsOf(explanation)(asked), rules];
  const cart = explanation.cart.map(productsOf(explanation));
  const mayPin = !verdict.state && !BEYOND_PINS.has(verdict.cause);
  return notice(
    verdict.cause === "suggested" ? "ok" : "info",
    productLabel(product),
    h("p", verdict.detail),
    best && h("p.note", evidence(best, best.antecedent, explanation)),
    h(
      "div.buttons",
      verdict.state && remedyButton(product, verdict.state),
      mayPin && actionButton("pin", "Pin", product, () => pin(cart, product)),
      h("button.button.small", { onclick: close }, icon("close"), "Close"),
    ),
  );
}

/** The state may be that of the product's parent, and is then lifted there. */
export function remedyButton(product, state) {
  if (!state.remedy || !Object.hasOwn(REMEDIES, state.cause)) return null;
  const [label, was] = REMEDIES[state.cause];
  return actionButton("undo", label, state, () => lift(product, state.remedy, was));
}
