// Each change that a merchandiser can make. The products are each an `item` and its `name`.

import { ApiError, call, nullIfMissing } from "../api.js";
import { nameOf } from "../format.js";
import { act } from "../parts/action.js";
import { boostWords, ordinal } from "./control-words.js";

const update = (body) => call("POST", "catalog", { body });
const readProduct = ({ item }) =>
  call("GET", "product", { query: { item, limit: 1 } }).catch(nullIfMissing);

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

async function obstacleTo(product) {
  try {
    const state = (await readProduct(product))?.state;
    return state?.cause !== "shown" && state?.detail;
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
  const body = { category_boosts: { [category]: factor === 1 ? null : factor } };
  return setForShop(category, body, message);
}

export function setForShop(name, body, message) {
  return change(`Saving ${name}`, message, () => call("POST", "controls", { body }));
}

const pinQuery = (owner, pinned) => ({ item: owner.item, pin: pinned.item });

/** A date that is left out stays as it is, and an empty one is cleared. */
function putPin(owner, pinned, fields) {
  const given = Object.entries({ ...pinQuery(owner, pinned), ...fields });
  const query = new URLSearchParams(given.map(([name, value]) => [name, value ?? ""]));
  return call("PUT", "pins", { query });
}

async function savePin(owner, pinned, fields) {
  const answer = await putPin(owner, pinned, fields);
  const how = `as its ${ordinal(answer.place)} pin${withDates(fields)}`;
  return { answer, message: `${nameOf(pinned)} is pinned to ${nameOf(owner)}, ${how}.` };
}

/** A doubtful pin is not saved. `question` gets the doubt, and the pin if it is there already. */
export function pin(owner, pinned, question) {
  return act(`Pinning ${nameOf(pinned)}`, async () => {
    try {
      return await savePin(owner, pinned, { check: true });
    } catch (error) {
      if (error.status !== 409) throw error;
      const pins = (await readProduct(owner))?.pins ?? [];
      return question(error.message, pins.find(({ item }) => item === pinned.item));
    }
  });
}

export function pinFor(owner, pinned, period) {
  return act(`Pinning ${nameOf(pinned)}`, () => savePin(owner, pinned, period));
}

export function movePin(owner, pinned, place) {
  const name = nameOf(pinned);
  return change(`Moving ${name}`, `${name} is now the ${ordinal(place)} pin.`, () =>
    putPin(owner, pinned, { place }),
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

/** `entry` is one of the product's `never_with`, which either side may hold. */
export function allowTogether(product, entry) {
  const both = `${nameOf(product)} and ${nameOf(entry)}`;
  return change(`Allowing ${both}`, `${both} may be suggested with each other.`, () =>
    call("DELETE", "never-with", { query: { item: entry.owner, other: entry.other } }),
  );
}

/** `leftOut` has the ids of those in the likely group that are no variants after all. */
export function group({ accept, dismiss }, name, leftOut) {
  const isLeftOut = ({ item }) => leftOut.has(item);
  const updates = [...accept.filter((one) => !isLeftOut(one)), ...dismiss.filter(isLeftOut)];
  const message = `${name} is one product now. Its sales are joined when the rules next update.`;
  return change(`Grouping ${name}`, message, () => update(updates));
}

export function leaveUngrouped({ dismiss }, name) {
  const message = `The products like ${name} stay separate.`;
  return change(`Saving ${name}`, message, () => update(dismiss));
}
