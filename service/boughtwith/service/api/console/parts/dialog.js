// A modal question. The browser keeps focus inside it, and gives it back afterwards.

import { h } from "../dom.js";

/** `element` goes in the view, so that the question ends with it. */
export function dialog() {
  const element = h("dialog", { "aria-labelledby": "question" });

  /** A choice has a `label` and `act()`, and perhaps a `kind` of button. */
  function button({ label, kind = "", act }) {
    const onclick = () => {
      element.close();
      act?.();
    };
    return h(`button.button${kind}`, { onclick }, label);
  }

  function ask({ title, body, choices }) {
    const buttons = h("div.buttons", [{ label: "Cancel" }, ...choices].map(button));
    element.replaceChildren(h("div.stack", h("h2", { id: "question" }, title), body, buttons));
    element.showModal();
  }

  return { element, ask };
}
