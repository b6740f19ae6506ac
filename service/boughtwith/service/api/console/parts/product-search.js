// A combobox that finds a product by its name or id.

import { ApiError, call } from "../api.js";
import { h, show } from "../dom.js";
import { count, nameOf, whole } from "../format.js";
import { icon } from "./icons.js";
import { stateOf } from "./product-link.js";

export const TYPING_MS = 150;
const PAGE = 30;
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

/** `onChoose` gets a product. With `anyId`, text that matches nothing can be taken as an id. */
export function productSearch(id, label, onChoose, { anyId = false } = {}) {
  const list = h("ul", {
    id: `${id}-options`,
    role: "listbox",
    tabindex: -1,
    "aria-label": "Products",
  });
  const message = h("p.note", { role: "status" });
  const popup = h("div.popup", { hidden: "" }, list, message);
  const input = h("input", {
    id,
    role: "combobox",
    placeholder: "Search by name or id",
    autocomplete: "off",
    spellcheck: false,
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": false,
  });
  let [products, total] = [[], 0];
  let active = 0;
  let request = new AbortController();
  let searching; // Settles when the options are those of the text that has been typed.
  let extending = null;

  function expand(isOpen) {
    popup.hidden = !isOpen;
    input.ariaExpanded = isOpen;
    if (!isOpen) {
      request.abort();
      input.removeAttribute("aria-activedescendant");
    }
  }

  function activate(place) {
    active = place;
    show(list, products.map(option));
    const chosen = list.children[active];
    if (chosen) input.setAttribute("aria-activedescendant", chosen.id);
    else input.removeAttribute("aria-activedescendant");
    chosen?.scrollIntoView({ block: "nearest" });
  }

  function option(product, place) {
    return h(
      "li",
      {
        id: `${id}-${place}`,
        role: "option",
        "aria-selected": place === active,
        onclick: () => choose(product),
      },
      h("div", nameOf(product)),
      h("div.note", product.isTyped ? "No product matches. Use this as an id." : noteOn(product)),
    );
  }

  async function search(delayMs = 0) {
    request.abort();
    const { signal } = (request = new AbortController());
    total = 0; // The options that are up belong to other text, and must not be extended.
    await new Promise((resolve) => setTimeout(resolve, delayMs));
    const found = await find(input.value, 0, signal);
    if (signal.aborted) return;
    const item = input.value.trim();
    products = anyId && item && found.total === 0 ? [{ item, isTyped: true }] : found.products;
    expand(true);
    activate(0);
    tally(found);
  }

  /** Adds the next page of matches, if there is one. */
  function extend() {
    const { signal } = request;
    if (products.length >= total) return null;
    return (extending ??= find(input.value, products.length, signal).then((found) => {
      extending = null;
      if (signal.aborted) return;
      products.push(...found.products);
      show(list, products.map(option));
      tally(found);
    }));
  }

  function tally(found) {
    total = found.total ?? 0;
    const more = `${whole(products.length)} of ${whole(total)} matches. Scroll for more.`;
    const none = products.length ? "" : "No product matches.";
    message.textContent = found.problem ?? (total > products.length ? more : none);
  }

  async function move(step) {
    if (active + step === products.length) await extend();
    activate((active + step + products.length) % products.length);
  }

  function choose(product) {
    input.value = "";
    expand(false);
    onChoose(product);
  }

  async function chooseActive() {
    const { signal } = request;
    await searching;
    if (!signal.aborted && products[active]) choose(products[active]);
  }

  input.oninput = () => (searching = search(TYPING_MS));
  input.onclick = () => (searching = search());
  input.onblur = () => expand(false);
  input.onkeydown = (event) => {
    const step = STEPS[event.key];
    if (event.isComposing) return;
    if (step && popup.hidden) searching = search();
    else if (step) move(step);
    else if (event.key === "Enter") chooseActive();
    else if (event.key === "Escape" && !popup.hidden) expand(false);
    else return;
    event.preventDefault();
  };
  list.onscroll = () => {
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) extend();
  };
  popup.onmousedown = (event) => event.preventDefault(); // Focus stays in the input.

  const box = h("div.search", icon("search"), input, popup);
  return { element: h("div.field", h("label", { for: id }, label), box), input };
}

function noteOn(product) {
  const notes = [product.name && product.item, count(product.baskets, "basket"), stateOf(product)];
  return notes.filter(Boolean).join(" · ");
}

async function find(words, offset, signal) {
  try {
    return await call("GET", "products", { query: { q: words, offset, limit: PAGE }, signal });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { products: [], problem: error.message };
  }
}
