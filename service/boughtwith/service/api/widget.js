// <bought-with items="tea,cup" cart-id="…">: what is frequently bought with these items.
// With layout="bundle" it has tick boxes and a total. The page does the adding: it listens for
// "bought-with:add", whose detail.items are the ids.
(() => {
  "use strict";
  if (customElements.get("bought-with")) return;

  // Beside this script, so a proxy may add a prefix. A module has no currentScript, and looking
  // among the page's scripts could find another firm's widget.js, which would then get the carts.
  const source =
    document.currentScript?.src ?? new Error().stack.match(/https?:\/\/\S+?\/widget\.js/)[0];
  const ENDPOINT = new URL("v1/recommendations", source);
  const TIMEOUT_MS = 2000;
  const LIMITS = { row: 4, bundle: 2 };

  // Attributes that are the API's options, with hyphens for its underscores.
  const LISTS = ["items", "exclude", "categories", "exclude-categories"];
  const NUMBERS = ["limit", "max-per-category"];
  const TEXTS = ["cart-id", "customer-id", "customer-signature", "fallback", "order"];

  // An attribute of the same name replaces each.
  const LABELS = {
    heading: "Frequently bought together",
    "label-add": "Add",
    "label-add-all": "Add all to cart",
    "label-add-some": "Add {count} to cart",
    "label-adding": "Adding {names} to the cart",
    "label-this-item": "This item",
    "label-total": "Total",
  };

  // Unlike a <style>, a constructed sheet needs nothing from a Content-Security-Policy.
  const sheet = (rules) => {
    const made = new CSSStyleSheet();
    made.replaceSync(rules);
    return made;
  };
  const HIDDEN = sheet(":host { display: none !important }");
  const STYLES = sheet(`
    :host {
      display: block;
      /* Spelt so that they cannot hide a property of the page. */
      --_line: var(--bought-with-border, color-mix(in srgb, currentColor 18%, transparent));
      --_tint: color-mix(in srgb, currentColor 6%, transparent);
      --_radius: var(--bought-with-radius, .6em);
      --_gap: var(--bought-with-gap, .75em);
      --_width: var(--bought-with-card-width, 8.5em);
    }
    :host([hidden]) { display: none }
    * { box-sizing: border-box }
    h2 { margin: 0 0 .6em; font-size: 1.15em }
    ul { display: flex; gap: var(--_gap); margin: 0; padding: 0; list-style: none }
    li {
      position: relative; display: flex; flex-direction: column; gap: .35em; min-width: 0;
      padding: .65em; border: 1px solid var(--_line); border-radius: var(--_radius);
      background: var(--bought-with-card, none);
    }
    a { color: inherit; text-decoration: none }
    a:hover [part=name] { text-decoration: underline }
    img {
      display: block; width: 100%; aspect-ratio: 1; margin-bottom: .5em; object-fit: contain;
      border-radius: calc(var(--_radius) * .6); background: var(--_tint);
    }
    [part=name] {
      display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 3;
      overflow: hidden; overflow-wrap: anywhere; line-height: 1.3;
    }
    [part=price], [part=total] b { font-weight: 600; font-variant-numeric: tabular-nums }
    small { display: block; opacity: .8 }
    button {
      min-height: 2.75em; padding: .3em 1em; font: inherit; font-weight: 600; cursor: pointer;
      color: var(--bought-with-on-accent, inherit);
      background: var(--bought-with-accent, var(--_tint));
      border: 1px solid var(--bought-with-accent, var(--_line));
      border-radius: calc(var(--_radius) * .75);
    }
    button:hover { border-color: currentColor }
    button:disabled { opacity: .5; cursor: default }
    :focus-visible { outline: 2px solid var(--bought-with-accent, currentColor); outline-offset: 2px }
    [role=status] { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }

    .row ul { overflow-x: auto; scroll-snap-type: x proximity; scrollbar-width: thin }
    .row li { flex: 1 0 var(--_width); max-width: calc(var(--_width) * 1.7); scroll-snap-align: start }
    .row li > :first-child { flex: 1 }

    .bundle ul { flex-direction: column; gap: calc(var(--_gap) * .66) }
    .bundle li, .bundle li > a, .bundle li > div { display: flex; flex-direction: row; align-items: center; gap: .75em }
    .bundle li > a, .bundle li > div { flex: 1; min-width: 0 }
    .bundle img { flex: none; width: 3.5em; margin: 0 }
    .bundle li:has(input:not(:checked)) img { opacity: .4 }
    input { flex: none; width: 1.5em; height: 1.5em; margin: .3em; font: inherit; accent-color: var(--bought-with-accent, currentColor) }
    footer { display: flex; flex-wrap: wrap; align-items: center; gap: var(--_gap); margin-top: var(--_gap) }
    [part=total] { flex: 1 }
    [part=total] b { font-size: 1.25em }
  `);

  /** Text only ever becomes a text node or an attribute's value. Empty children are left out. */
  function h(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children.filter(Boolean));
    return element;
  }

  /** The link as the page would follow it, or nothing unless that is by http or https. */
  function webLink(link) {
    try {
      const { protocol, href } = new URL(link, document.baseURI);
      return link && /^https?:$/.test(protocol) ? href : null;
    } catch {
      return null;
    }
  }

  /** `a,b`, or a JSON array for ids that hold commas. */
  function parseList(text) {
    let ids = text.split(",");
    try {
      if (text.trim().startsWith("[")) ids = JSON.parse(text);
    } catch {} // An id such as "[A] Tea".
    return ids.map((id) => String(id ?? "").trim()).filter(Boolean);
  }

  const nameOf = (product) => String(product.name ?? product.item);
  const hasPrice = (product) => Number.isFinite(product.price);

  function advice(error) {
    if (error.name === "TimeoutError") return `${ENDPOINT} did not answer in time.`;
    if (error.name !== "TypeError") return error.message;
    // A browser doesn't tell a script which of these it was.
    return (
      `${ENDPOINT} can't be reached. If it is running, start it with ` +
      `BOUGHTWITH_CORS_ORIGINS=${location.origin}, and allow it in any connect-src of this page.`
    );
  }

  class BoughtWith extends HTMLElement {
    static observedAttributes = [
      ...LISTS, ...NUMBERS, ...TEXTS, ...Object.keys(LABELS), "layout", "currency", "lang",
    ];

    #root = this.attachShadow({ mode: "open" });
    #section = h("section", { part: "box", "aria-labelledby": "heading" });
    #status = h("div", { role: "status" });
    #own = []; // The page's own products, which lead a bundle.
    #suggested = [];
    #unticked = new Set();
    #asked = null;
    #call = null;
    #isScheduled = false;

    constructor() {
      super();
      this.#root.adoptedStyleSheets = [STYLES, HIDDEN];
      this.#root.append(this.#section, this.#status);
    }

    get items() {
      return parseList(this.getAttribute("items") ?? "");
    }

    set items(ids) {
      this.setAttribute("items", typeof ids === "string" ? ids : JSON.stringify([...(ids ?? [])]));
    }

    connectedCallback() {
      if (Object.hasOwn(this, "items")) { // It was set before this script had loaded.
        const { items } = this;
        delete this.items;
        this.items = items;
      }
      this.#schedule();
    }

    disconnectedCallback() {
      this.#call?.abort();
      this.#asked = null;
    }

    attributeChangedCallback(name, before, now) {
      if (before === now) return;
      if (name === "items") this.#unticked.clear();
      this.#schedule();
    }

    /** Asks again, although the cart is the same. */
    async refresh() {
      this.#call?.abort();
      const call = (this.#call = new AbortController());
      const request = this.#request();
      this.#asked = JSON.stringify(request);
      let answer = { recommendations: [], reason: "empty_cart" };
      try {
        if (request.items.length || request.fallback) answer = await this.#ask(call);
      } catch (error) {
        answer.reason = "error";
        if (call === this.#call && error.name !== "AbortError") {
          console.warn(`<bought-with> stays hidden: ${advice(error)}`);
        }
      }
      if (call !== this.#call || !this.isConnected) return;
      const { items: own = [], recommendations, reason } = answer;
      const drawn = (products) =>
        JSON.stringify(products, ["item", "variant", "name", "price", "currency", "image", "url"]);
      const isSame = drawn([this.#own, this.#suggested]) === drawn([own, recommendations]);
      [this.#own, this.#suggested] = [own, recommendations];
      if (!isSame) this.#draw();
      this.#tell("answer", { recommendations, reason });
    }

    /** Attributes that are set together make one call. */
    #schedule() {
      if (this.#isScheduled) return;
      this.#isScheduled = true;
      queueMicrotask(() => {
        this.#isScheduled = false;
        if (!this.isConnected) return;
        if (JSON.stringify(this.#request()) === this.#asked) this.#draw();
        else this.refresh();
      });
    }

    get #layout() {
      return this.getAttribute("layout") === "bundle" ? "bundle" : "row";
    }

    #request() {
      const request = { items: [], limit: LIMITS[this.#layout] };
      if (this.#layout === "bundle") request.details = true;
      for (const [names, parse] of [[LISTS, parseList], [NUMBERS, Number], [TEXTS, String]]) {
        for (const name of names) {
          const text = this.getAttribute(name);
          if (text) request[name.replaceAll("-", "_")] = parse(text);
        }
      }
      return request;
    }

    async #ask(call) {
      const timer = setTimeout(
        () => call.abort(new DOMException("", "TimeoutError")),
        Number(this.getAttribute("timeout")) || TIMEOUT_MS,
      );
      try {
        // As plain text, which needs no preflight request.
        const response = await fetch(ENDPOINT, {
          method: "POST",
          body: this.#asked,
          credentials: "omit",
          signal: call.signal,
        });
        const answer = await response.json().catch(() => null);
        if (response.ok && Array.isArray(answer?.recommendations)) return answer;
        call.signal.throwIfAborted();
        throw new Error(`${ENDPOINT} answered ${response.status}. ${answer?.detail ?? ""}`);
      } finally {
        clearTimeout(timer);
      }
    }

    #draw() {
      const focused = this.#root.activeElement;
      const peers = () => [...this.#section.querySelectorAll(focused.localName)];
      const place = focused && peers().indexOf(focused);
      const scrolled = this.#section.querySelector("ul")?.scrollLeft;
      const isShown = this.#suggested.length > 0;
      this.#root.adoptedStyleSheets = isShown ? [STYLES] : [STYLES, HIDDEN];
      this.#section.className = this.#layout;
      this.#section.replaceChildren();
      if (!isShown) return;
      this.#section.append(
        h("h2", { id: "heading", part: "heading" }, this.#label("heading")),
        ...(this.#layout === "bundle" ? this.#bundle() : [this.#row()]),
      );
      if (!focused) return;
      this.#section.querySelector("ul").scrollLeft = scrolled;
      // The same control of the same product, or else the one that has taken its place.
      const itemOf = (control) => control.closest("li")?.dataset.item;
      const controls = peers();
      const same = controls.find((control) => itemOf(control) === itemOf(focused));
      const next = same ?? controls[place] ?? controls.at(-1) ?? this.#root.querySelector("button");
      next.focus({ preventScroll: true });
    }

    #row() {
      const cards = this.#suggested.map((product) => {
        const label = this.#label("label-add");
        const spoken = `${label}: ${nameOf(product)}`;
        const button = h("button", { part: "button", "aria-label": spoken }, label);
        button.onclick = () => this.#add([product]);
        const card = this.#card(product);
        card.append(button);
        return card;
      });
      return h("ul", { part: "list", role: "list" }, ...cards);
    }

    #bundle() {
      const products = [...this.#own, ...this.#suggested];
      const ticked = () => products.filter(({ item }) => !this.#unticked.has(item));
      const total = h("span", { part: "total", "aria-live": "polite", "aria-atomic": true });
      const button = h("button", { part: "button" });
      button.onclick = () => this.#add(ticked());
      const sumUp = () => {
        const count = ticked().length;
        const label = count === products.length ? "label-add-all" : "label-add-some";
        button.textContent = this.#label(label).replace("{count}", count);
        button.disabled = count === 0;
        const sum = this.#priceOf(ticked());
        total.replaceChildren(...(sum ? [`${this.#label("label-total")} `, h("b", {}, sum)] : []));
      };
      const cards = products.map((product) => {
        const box = h("input", { part: "tick", type: "checkbox", "aria-label": nameOf(product) });
        box.checked = !this.#unticked.has(product.item);
        box.onchange = () => {
          this.#unticked[box.checked ? "delete" : "add"](product.item);
          sumUp();
        };
        const card = this.#card(product, this.#own.includes(product));
        card.prepend(box);
        return card;
      });
      sumUp();
      const list = h("ul", { part: "list", role: "list" }, ...cards);
      return [list, h("footer", { part: "footer" }, total, button)];
    }

    #card(product, isOwn = false) {
      const [src, href] = [webLink(product.image), !isOwn && webLink(product.url)];
      const image = src && h("img", { part: "image", alt: "", loading: "lazy", src });
      if (image) image.onerror = () => image.remove();
      const note = isOwn && h("small", { part: "note" }, this.#label("label-this-item"));
      const name = h("span", { part: "name" }, note, h("bdi", {}, nameOf(product)));
      const price = this.#priceOf([product]);
      return h(
        "li",
        { part: "card", "data-item": product.item },
        href ? h("a", { part: "link", href }, image, name) : h("div", {}, image, name),
        price && h("span", { part: "price" }, price),
      );
    }

    /** What they cost together, or nothing unless each has a price, all in one currency. */
    #priceOf(products) {
      const currencies = products.map((one) => one.currency || this.getAttribute("currency") || "");
      if (new Set(currencies).size !== 1 || !products.every(hasPrice)) return null;
      const [currency] = currencies;
      const sum = products.reduce((sum, { price }) => sum + price, 0);
      const style = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
      const locale = this.closest("[lang]")?.getAttribute("lang") || document.documentElement.lang;
      try {
        return sum.toLocaleString(locale.replaceAll("_", "-") || undefined, style);
      } catch { // The locale or the currency is malformed.
        return `${sum.toFixed(2)} ${currency}`;
      }
    }

    #label(name) {
      return this.getAttribute(name) || LABELS[name];
    }

    #add(products) {
      const names = products.map(nameOf).join(", ");
      this.#status.textContent = this.#label("label-adding").replace("{names}", () => names);
      this.#tell("add", { items: products.map((one) => one.variant ?? one.item), products });
    }

    #tell(what, detail) {
      const options = { detail, bubbles: true, composed: true };
      this.dispatchEvent(new CustomEvent(`bought-with:${what}`, options));
    }
  }

  customElements.define("bought-with", BoughtWith);
})();
