// A recorded change in plain words.

import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { periodWords } from "../parts/period.js";
import { productLabel } from "../parts/product-link.js";
import { productsOf } from "./suggestions.js";

const SHOWN_EDITS = 6;
/** The kinds of change without prices and stock, a feed of which would drown what people did. */
export const DECISIONS = ["controls", "import", "remine", "rollback", "undo"];

export function describe({ kind, summary, edits, items, names }) {
  if (kind === "import") return h("div", summary);
  const product = (item) => productLabel(productsOf({ names })(item));
  const shown = edits.slice(0, SHOWN_EDITS);
  const lines = shown.flatMap((edit) =>
    (WORDS[edit.field] ?? detail)(subjectOf(edit), edit, product),
  );
  const isCut = shown.length < edits.length || new Set(edits.map(({ item }) => item)).size < items;
  return [
    summary && h("div", summary),
    lines.map((line) => h(summary ? "div.note" : "div", [line].flat(Infinity).map(copy))),
    isCut && h("div.note", `And more, to ${count(items, "product")} in all`),
  ];
}

/** One link may be named in several lines, but an element can be in only one. */
const copy = (part) => (part instanceof Node ? part.cloneNode(true) : part);

function subjectOf({ subject, item, name }) {
  return subject === "item" ? productLabel({ item, name }) : `the category ${item}`;
}

/** The words for a field that is set or cleared. Each of these functions gives a list of lines. */
const either =
  (set, cleared) =>
  (subject, { after }) => [after ? [`${set} `, subject, dates(after)] : [`${cleared} `, subject]];

const WORDS = {
  hidden: either("Hid", "Stopped hiding"),
  ignored: either("Ignored", "Stopped ignoring"),
  unlisted: either("Unlisted", "Listed"),
  standalone: either("Dismissed as a variant:", "Put back for review:"),
  is_product(subject, { after }) {
    if (after == null) return [["Took back the decision on whether ", subject, " is a product"]];
    return [["Said that ", subject, after ? " is a product" : " is not a product"]];
  },
  available(subject, { after }) {
    if (after == null) return [["Cleared the stock of ", subject]];
    return [["Marked ", subject, after ? " as on sale" : " as sold out"]];
  },
  parent: (subject, { before, after }, product) => [
    after
      ? ["Grouped ", subject, " under ", product(after)]
      : ["Took ", subject, " out of ", product(before)],
  ],
  boost(subject, { after }) {
    if (after == null) return [["Stopped boosting or burying ", subject]];
    return [[after < 1 ? "Buried " : "Boosted ", subject, ` (×${after})`]];
  },
  margin_boost: (_, { after }) => [
    after ? `Favoured higher margins, at ${percent(after)} strength` : "Stopped favouring margins",
  ],
  exclude_cart_categories: (_, { after }) => [
    `${after ? "Left out" : "Stopped leaving out"} the cart's own categories`,
  ],
  never_with(subject, { before, after }, product) {
    const [old, now] = [before ?? [], after ?? []];
    const pair = (verb) => (other) => [verb, product(other), " with ", subject];
    return [
      ...now.filter((other) => !old.includes(other)).map(pair("Ruled out ")),
      ...old.filter((other) => !now.includes(other)).map(pair("Allowed ")),
    ];
  },
  pins,
};

function pins(subject, { before, after }, product) {
  const [old, now] = [before, after].map((all) => new Map(all?.map((pin) => [pin.item, pin])));
  const lines = [...new Set([...now.keys(), ...old.keys()])].map((item) => {
    const [was, is] = [old.get(item), now.get(item)];
    if (!is) return ["Unpinned ", product(item), " from ", subject];
    if (was && was.from === is.from && was.until === is.until) return null;
    return ["Pinned ", product(item), " to ", subject, dates(is) || (was && ", without dates")];
  });
  const changed = lines.filter(Boolean);
  return changed.length ? changed : [["Reordered the pins of ", subject]];
}

function detail(subject, { field, before, after }) {
  if (after == null) return [[`Cleared the ${field} of `, subject]];
  if (before == null) return [[`Set the ${field} of `, subject, ` to ${after}`]];
  return [[`Changed the ${field} of `, subject, ` from ${before} to ${after}`]];
}

function dates(period) {
  const words = periodWords(period);
  return words && ` ${words}`;
}
