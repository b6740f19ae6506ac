// The corrections that ask something first.

import { h } from "../dom.js";
import { nameOf } from "../format.js";
import { dialog } from "../parts/dialog.js";
import { field, formDialog, select } from "../parts/form-dialog.js";
import { periodFields } from "../parts/period.js";
import { BOOSTS, MARGIN_BOOSTS, boostWords, marginWords } from "./control-words.js";
import * as corrections from "./corrections.js";

const FIGURES_STAY = "This changes what is picked, and never the figures.";
const IGNORING =
  "An ignored product is never suggested, and its sales are left out when the rules next update.";

/** `elements` go in the view. */
export function questions() {
  const [choice, form] = [dialog(), formDialog()];

  /** Pins and exclusions belong to one product, so a larger cart needs a choice. */
  function withOneOf(owners, title, text, act) {
    if (owners.length === 1) return act(owners[0]);
    const choices = owners.map((owner) => ({
      label: [nameOf(owner), owner.name && [" ", h("span.note", owner.item)]],
      kind: ".choice",
      act: () => act(owner),
    }));
    choice.ask({ title, body: h("p", text), choices });
  }

  function pinTo(owner, pinned) {
    corrections.pin(owner, pinned, (doubt, existing) =>
      askForDays(
        `Pin ${nameOf(pinned)} to ${nameOf(owner)}?`,
        doubt,
        existing ? "Save" : "Pin anyway",
        existing,
        (period) => corrections.pinFor(owner, pinned, period),
      ),
    );
  }

  function askForDays(title, text, label, period, save) {
    const days = periodFields(period);
    form.ask({ title, body: [h("p", text), days.element], label, submit: () => save(days.read()) });
  }

  /** A strength that was set through the API is offered too. */
  function askForStrength(title, text, offered, words, current, save) {
    const options = [...new Set([...offered, current])].map((value) => [value, words(value)]);
    const strength = select("strength", options, current);
    const body = [h("p", text), field("Strength", strength)];
    form.ask({ title, body, label: "Save", submit: () => save(Number(strength.value)) });
  }

  /** The group is a guess, so any of its products can be left out. */
  function group(likely, name) {
    const leftOut = new Set();
    const variant = (product) => {
      const onchange = ({ target }) => {
        leftOut[target.checked ? "delete" : "add"](product.item);
        const isEnough = likely.items.length - leftOut.size > 1;
        variants[0].control.setCustomValidity(isEnough ? "" : "Tick two products or more.");
      };
      const box = h("input", { type: "checkbox", checked: "", onchange });
      return h("label.variant", box, nameOf(product), h("span.note", product.item));
    };
    const variants = likely.items.map(variant);
    form.ask({
      title: `Group as ${name}`,
      body: [h("p", "Untick any that is a product of its own."), h("div", variants)],
      label: "Group",
      submit: () => corrections.group(likely, name, leftOut),
    });
  }

  const askForBoost = (name, current, save) =>
    askForStrength(`Boost or bury ${name}`, FIGURES_STAY, BOOSTS, boostWords, current ?? 1, save);

  return {
    elements: [choice.element, form.element],
    group,
    pin: (owners, pinned) =>
      withOneOf(
        owners,
        `Pin ${nameOf(pinned)} to which product?`,
        "In every cart with that product, it will come ahead of all that is not pinned.",
        (owner) => pinTo(owner, pinned),
      ),
    keepApart: (owners, other) =>
      withOneOf(
        owners,
        `Never suggest ${nameOf(other)} with which product?`,
        "Neither will be suggested for a cart that holds the other.",
        (owner) => corrections.keepApart(owner, other),
      ),
    hide: (product) =>
      askForDays(
        `Hide ${nameOf(product)}`,
        "A hidden product is never suggested. Its sales still count.",
        "Hide",
        product.hidden_dates,
        (period) => corrections.hide(product, period),
      ),
    ignore: (product) =>
      askForDays(`Ignore ${nameOf(product)}`, IGNORING, "Ignore", product.ignored_dates, (period) =>
        corrections.ignore(product, period),
      ),
    datePin: (owner, pinned) =>
      askForDays(
        `Dates for ${nameOf(pinned)}`,
        `Its pin to ${nameOf(owner)} holds only on these days.`,
        "Save",
        pinned,
        (period) => corrections.pinFor(owner, pinned, period),
      ),
    boost: (product) =>
      askForBoost(nameOf(product), product.boost, (factor) => corrections.boost(product, factor)),
    boostCategory: (category, current) =>
      askForBoost(category, current, (factor) => corrections.boostCategory(category, factor)),
    boostMargin: (current) =>
      askForStrength(
        "Favour higher margins",
        `Products that earn you more move up, and those that earn less move down. ${FIGURES_STAY}`,
        MARGIN_BOOSTS,
        marginWords,
        current ?? 0,
        (value) =>
          corrections.setForShop("margins", { margin_boost: value }, `${marginWords(value)}.`),
      ),
  };
}
