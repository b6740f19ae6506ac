// A choice of one among a few, which the address holds.

import { h } from "../dom.js";
import { link, route } from "../route.js";

/** `choices` are pairs of a value for `field` and its label. `kept` names the fields that stay. */
export function chips(name, field, choices, chosen, kept = []) {
  const { view, asked } = route();
  const others = Object.fromEntries(kept.map((other) => [other, asked.get(other)]));
  const chip = ([value, label]) =>
    h(
      "a.chip",
      { href: link(view, { ...others, [field]: value }), "aria-current": value === chosen },
      label,
    );
  return h("nav.chips", { "aria-label": name }, choices.map(chip));
}
