// Each change that a merchandiser can make. The products are each an `item` and its `name`.

import { ApiError, call } from "../api.js";
import { nameOf } from "../format.js";
import { act } from "../parts/action.js";
import { boostWords, ordinal } from "./control-words.js";

const update = (body) => call("POST", "catalog", { body });

function change(doing, message, write) {
  return act(doing, async () => ({ answer: await write(), message }));
}

/** Hiding and ignoring hold for good, or for a `period`. */
const forPeriod = (period) => (period?.from || period?.until ? period : true);
const withDates = (period) => (period?.from || period?.until ? " for the chosen days" : "");

export function hide(product, period) {
  const name = nameOf(product);
  return change(`Hiding ${name}`, `${name} is hidden from every cart${withDates(period)}.`, () =>
    update({ item: product.item, hidden: forPeriod(period) }),
  );
}

export function ignore(product, period) {
  const name = nameOf(product);
  return change(`Ignoring ${name}`, `${name} is ignored${withDates(period)}.`, () =>
    update({ item: product.item, ignored: forPeriod(period) }),
  );
}

export const unhide = (product) => lift(product, { item: product.item, hidden: false }, "hidden");
export const unignore = (product) =>
  lift(product, { item: product.item, ignored: false }, "ignored");
export const release = (product, remedy) => lift(product, remedy, "held back");

/** Says so if something else still keeps the product from shoppers. */
export function lift(product, remedy, was) {
  const name = nameOf(product);
  return act(`Restoring ${name}`, async () => {
    const answer = await update(remedy);
    const still = await obstacleTo(product);
    const rest = still ? `, but is still not shown. ${still}` : ".";
    return { answer, message: `${name} is no longer ${was}${rest}` };
  });
}

async function obstacleTo({ item }) {
  try {
    const { state } = await call("GET", "product", { query: { item, limit: 1 } });
    return state.cause !== "shown" && state.detail;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return null; // The change itself was made.
  }
}

export function holdBack(product) {
  const name = nameOf(product);
  return change(`Holding back ${name}`, `${name} is held back.`, () =>
    update({ item: product.item, is_product: false }),
  );
}

export function boost(product, factor) {
  const name = nameOf(product);
  return change(`Saving ${name}`, `${name} is ${boostWords(factor).toLowerCase()}.`, () =>
    update({ item: product.item, boost: factor === 1 ? null : factor }),
  );
}

export function boostCategory(category, factor) {
  const message = `The category ${category} is ${boostWords(factor).toLowerCase()}.`;
  return setForShop({ category_boosts: { [category]: factor === 1 ? null : factor } }, message);
}

export function setForShop(body, message) {
  return change("Saving", message, () => call("POST", "controls", { body }));
}

const pinQuery = (owner, pinned) => ({ item: owner.item, pin: pinned.item });

/** If the service has doubts, nothing is saved, and `question(warnings, pinAnyway)` is called. */
export function pin(owner, pinned, question) {
  const put = (more) => call("PUT", "pins", { query: { ...pinQuery(owner, pinned), ...more } });
  const doing = `Pinning ${nameOf(pinned)}`;
  const save = async () => {
    const answer = await put();
    const place = `in ${ordinal(answer.position)} place`;
    return { answer, message: `${nameOf(pinned)} is pinned to ${nameOf(owner)}, ${place}.` };
  };
  return act(doing, async () => {
    const { warnings } = await put({ dry_run: true });
    return warnings?.length ? question(warnings, () => act(doing, save)) : save();
  });
}

export function movePin(owner, pinned, position) {
  const name = nameOf(pinned);
  return change(`Moving ${name}`, `${name} is now the ${ordinal(position)} pin.`, () =>
    call("PUT", "pins", { query: { ...pinQuery(owner, pinned), position } }),
  );
}

export function datePin(owner, pinned, period) {
  const name = nameOf(pinned);
  const message = `${name} is pinned to ${nameOf(owner)}${withDates(period) || ", with no dates"}.`;
  const dates = { from: period.from ?? "none", until: period.until ?? "none" };
  return change(`Saving ${name}`, message, () =>
    call("PUT", "pins", { query: { ...pinQuery(owner, pinned), ...dates } }),
  );
}

export function unpin(owner, pinned) {
  const name = nameOf(pinned);
  return change(`Unpinning ${name}`, `${name} is unpinned from ${nameOf(owner)}.`, () =>
    call("DELETE", "pins", { query: pinQuery(owner, pinned) }),
  );
}

export function keepApart(product, other) {
  const both = `${nameOf(product)} and ${nameOf(other)}`;
  return change(`Parting ${both}`, `${both} are never suggested with each other.`, () =>
    call("PUT", "never-with", { query: { item: product.item, other: other.item } }),
  );
}

/** `entry` is one of the product's `never_with`, which may be held by a variant or the other side. */
export function allowTogether(product, entry) {
  const both = `${nameOf(product)} and ${nameOf(entry)}`;
  return change(`Allowing ${both}`, `${both} may be suggested with each other.`, () =>
    call("DELETE", "never-with", { query: { item: entry.owner, other: entry.other } }),
  );
}

export function group({ name, accept }) {
  const message = `${name} is one product now. Its sales are joined when the rules next update.`;
  return change(`Grouping ${name}`, message, () => update(accept));
}

export function leaveUngrouped({ name, dismiss }) {
  return change(`Saving ${name}`, `The products like ${name} stay separate.`, () => update(dismiss));
}
