// The rows of one product's controls.

import { nameOf } from "../format.js";
import { actionButton, iconButton, row } from "../parts/cards.js";
import { periodWords } from "../parts/period.js";
import { productLabel } from "../parts/product-link.js";
import { boostWords, ordinal } from "./control-words.js";
import { allowTogether, movePin, unhide, unignore, unpin } from "./corrections.js";

export const hiddenRow = switchRow("hidden", {
  verbs: { on: "Hide", off: "Unhide", doing: "hiding" },
  notes: { on: "Hidden", off: "Never suggest it. Its sales still count." },
  picture: "hide",
  switchOn: (product, asking) => asking.hide(product),
  switchOff: unhide,
});

export const ignoredRow = switchRow("ignored", {
  verbs: { on: "Ignore", off: "Stop ignoring", doing: "ignoring" },
  notes: { on: "Ignored", off: "Leave out its sales too." },
  picture: "never",
  switchOn: (product, asking) => asking.ignore(product),
  switchOff: unignore,
});

/** Draws a field that is off, on for good, or on for some days. */
function switchRow(field, { verbs, notes, picture, switchOn, switchOff }) {
  return (title, product, asking) => {
    const [key, ask] = [[field, product.item], () => switchOn(product, asking)];
    if (!product[field]) {
      return row(key, title, notes.off, actionButton(picture, verbs.on, product, ask));
    }
    return row(
      key,
      title,
      `${notes.on} ${periodWords(product[`${field}_dates`]) || "until further notice"}`,
      actionButton("undo", verbs.off, product, () => switchOff(product)),
      iconButton("calendar", `Dates for ${verbs.doing} ${nameOf(product)}`, ask),
    );
  };
}

export function boostRow(title, product, asking) {
  const subject = { name: `the boost of ${nameOf(product)}` };
  const change = actionButton("controls", "Change", subject, () => asking.boost(product));
  return row(["boost", product.item], title, boostWords(product.boost), change);
}

export function pinRows(owner, asking, { namesOwner = false } = {}) {
  return owner.pins.map((pin, index) => {
    const [name, place, dates] = [nameOf(pin), index + 1, periodWords(pin)];
    const move = (to) => (owner.pins[to - 1] ? () => movePin(owner, pin, to) : null);
    return row(
      [owner.item, pin.item, pin.from, pin.until],
      productLabel(pin),
      [`${ordinal(place)} pin`, namesOwner && [" of ", productLabel(owner)], dates && `, ${dates}`],
      owner.pins.length > 1 && [
        iconButton("up", `Move ${name} up`, move(place - 1)),
        iconButton("down", `Move ${name} down`, move(place + 1)),
      ],
      iconButton("calendar", `Dates for ${name}`, () => asking.datePin(owner, pin)),
      iconButton("close", `Unpin ${name}`, () => unpin(owner, pin)),
    );
  });
}

export function neverWithRow(product, entry, note) {
  const allow = actionButton("undo", "Allow", entry, () => allowTogether(product, entry));
  return row([entry.owner, entry.other], productLabel(entry), note, allow);
}
