// The rows of one product's controls.

import { nameOf } from "../format.js";
import { actionButton, iconButton, row } from "../parts/cards.js";
import { periodWords } from "../parts/period.js";
import { productLabel } from "../parts/product-link.js";
import { boostWords, ordinal } from "./control-words.js";
import { allowTogether, movePin, unhide, unignore, unpin } from "./corrections.js";

export function hiddenRow(title, product, asking) {
  const ask = () => asking.hide(product);
  const key = ["hidden", product.item];
  if (!product.hidden) {
    const hide = actionButton("hide", "Hide", product, ask);
    return row(key, title, "Never suggest it. Its sales still count.", hide);
  }
  return row(
    key,
    title,
    `Hidden ${periodWords(product.hidden_dates) || "from every cart"}`,
    actionButton("undo", "Unhide", product, () => unhide(product)),
    iconButton("calendar", `Dates for hiding ${nameOf(product)}`, ask),
  );
}

export function ignoredRow(title, product, asking) {
  const ask = () => asking.ignore(product);
  const key = ["ignored", product.item];
  if (!product.ignored) {
    const ignore = actionButton("never", "Ignore", product, ask);
    return row(key, title, "Leave out its sales too.", ignore);
  }
  return row(
    key,
    title,
    `Ignored ${periodWords(product.ignored_dates) || "in every basket"}`,
    actionButton("undo", "Stop ignoring", product, () => unignore(product)),
    iconButton("calendar", `Dates for ignoring ${nameOf(product)}`, ask),
  );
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
