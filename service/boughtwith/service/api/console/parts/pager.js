// Pages through a list. The page's number is a field of the address.

import { h } from "../dom.js";
import { count, whole } from "../format.js";
import { linkWith } from "../route.js";

/** `noun` is what is listed. */
export function pager(noun, size, field = "page") {
  function pageOf(asked) {
    const page = Number(asked.get(field));
    return Number.isSafeInteger(page) && page > 1 ? page : 1;
  }

  function draw(page, total) {
    const [last, before] = [Math.max(1, Math.ceil(total / size)), (page - 1) * size];
    if (page === 1 && last === 1) return total > 0 && h("footer", count(total, noun));
    const end = Math.min(before + size, total);
    const range = page <= last ? `${whole(before + 1)}–${whole(end)} of ` : "";
    const step = (label, to) =>
      h("a.button.small", { href: linkWith({ [field]: to }), "aria-disabled": to === page }, label);
    return h(
      "footer",
      h("span", { role: "status" }, range + count(total, noun)),
      h(
        "nav.buttons",
        { "aria-label": `Pages of ${noun}s` },
        step("First", 1),
        step("Previous", Math.max(1, Math.min(page - 1, last))),
        step("Next", Math.min(page + 1, last)),
        step("Last", last),
      ),
    );
  }

  return { pageOf, draw, query: (page) => ({ offset: (page - 1) * size, limit: size }) };
}
