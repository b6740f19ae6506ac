// One file's way in: chosen, previewed, put right if it can be read in several ways, and imported.

import { ApiError, call } from "../api.js";
import { h, show } from "../dom.js";
import { capitalised } from "../format.js";
import { act } from "../parts/action.js";
import { card } from "../parts/cards.js";
import { field } from "../parts/form-dialog.js";
import { notice, withCode } from "../parts/states.js";
import { IMPORT_MS } from "./imports.js";

/** The service's options, each with a placeholder. Its messages call them by these names. */
const HINTS = {
  item_column: "The product's id",
  date_order: "dmy or mdy",
  sheets: "A workbook's sheet",
  separator: "One character, or tab",
  encoding: "utf-8",
};
const LISTS = ["basket_columns", "purchase_events", "sheets"];

const TURN_MS = 2_000;
const FORMS = {
  orders: {
    heading: "Upload orders",
    help: "Your past orders, as Shopify, WooCommerce or a spreadsheet exports them.",
    settings: () => [],
    hints: {
      basket_columns: "The order's id",
      time_column: "The order's date",
      quantity_column: "How many were bought",
      status_column: "Whether it was paid",
      customer_column: "The customer's id, or none",
      event_column: "What a visitor did",
      purchase_events: "The event that is a sale",
      layout: "lines, baskets or onehot",
      reused_ids: "split or join",
      time_zone: "UTC",
      ...HINTS,
    },
  },
  products: {
    heading: "Upload products",
    help: "Your product export, for names, prices, pictures, categories and stock.",
    settings: () => [
      field("Currency, if the file names none", input("currency", { maxlength: 3, size: 5 })),
      h(
        "label.tick",
        input("sync", { type: "checkbox", value: "true" }),
        "Full sync: this file holds all my products, so stop suggesting any that it lacks",
      ),
    ],
    hints: HINTS,
  },
};

const input = (name, attributes) => h("input", { id: `upload-${name}`, name, ...attributes });

function hintFields(hints) {
  const label = (name) => capitalised(name).replace("_", " ");
  const fields = Object.entries(hints)
    .sort()
    .map(([name, placeholder]) => field(label(name), input(name, { placeholder })));
  return h("details", h("summary", "If the file is read wrongly"), h("div.hints", fields));
}

/** The hints that were given, as the service's options. */
function optionsFrom(hints) {
  const given = Object.entries(hints).filter(([, value]) => value);
  return Object.fromEntries(
    given.map(([name, value]) => [name, LISTS.includes(name) ? [value] : value]),
  );
}

/** `then()` follows an import, if it is given. */
export function uploadForm(kind, life, then) {
  const { heading, help, settings, hints } = FORMS[kind];
  const outcome = h("div.stack", { "aria-live": "polite" });
  const inputs = h(
    "fieldset.stack",
    field("File", input("file", { type: "file" })),
    settings(),
    hintFields(hints),
  );
  const form = h("form.upload.stack.padded", h("p.note", help), inputs, outcome);
  let request = new AbortController();
  let chosen = {}; // The options of the last choice that was made.

  form.onsubmit = (event) => event.preventDefault();
  form.onchange = ({ target }) => {
    if (target.name === "file" || target.name in hints) chosen = {};
    preview();
  };

  async function preview() {
    request.abort();
    const { file, currency, sync, ...given } = Object.fromEntries(new FormData(form));
    if (!file.name) return show(outcome);
    const signal = AbortSignal.any([life, (request = new AbortController()).signal]);
    const query = {
      currency,
      sync,
      name: file.name,
      modified: file.lastModified / 1_000,
      options: JSON.stringify({ ...optionsFrom(given), ...chosen }),
    };
    // What is imported is what was previewed, whatever the form says by then.
    const send = (dry_run, signal) =>
      sendInTurn(kind, { query: { ...query, dry_run }, body: file, signal });
    show(outcome, busy(`Reading ${file.name}…`));
    const drawn = await send(true, signal).then(
      (answer) => previewed(file, answer, () => store(file, send)),
      (error) => stopped(file, error, choose),
    );
    if (!signal.aborted) show(outcome, drawn);
  }

  function choose(options = chosen) {
    chosen = options;
    preview();
  }

  async function store(file, send) {
    inputs.disabled = true;
    show(outcome, busy(`Importing ${file.name}…`));
    let imported;
    await act(`Importing ${file.name}`, async () => {
      imported = await send(false);
      return { message: `${file.name} is imported.` };
    });
    inputs.disabled = false;
    if (imported) {
      form.reset();
      then?.();
    }
    show(
      outcome,
      imported
        ? notice("ok", `${file.name} is imported`, lines(imported.summary))
        : h("p", again(choose)),
    );
  }

  return card(heading, form);
}

/** The service reads few files at once, and others may be uploading too. */
async function sendInTurn(kind, request) {
  for (;;) {
    try {
      return await call("POST", `uploads/${kind}`, { ...request, patienceMs: IMPORT_MS });
    } catch (error) {
      if (error.status !== 429) throw error;
      await new Promise((resolve) => setTimeout(resolve, TURN_MS));
    }
  }
}

const busy = (text) => h("div.loading", h("p", text), h("i"));
const line = (text) => h("li", withCode(text));
const lines = (texts) => h("ul.lines", texts.map(line));
const button = (kind, label, onclick) =>
  h(`button.button${kind}`, { type: "button", onclick }, label);
const again = (choose) => button("", "Read it again", () => choose());

function previewed(file, { summary, report }, store) {
  return [
    notice("info", `What ${file.name} would do. Nothing is stored yet.`, lines(summary)),
    report.length > 0 && h("div", h("h3", "How it was read"), lines(report)),
    h("div.buttons", button(".primary", "Import", store)),
  ];
}

function stopped(file, error, choose) {
  if (!(error instanceof ApiError)) throw error;
  const choices = error.choices.map(({ label, options }) =>
    button("", label, () => choose(options)),
  );
  return notice(
    choices.length ? "warning" : "error",
    `${file.name} ${choices.length ? "needs your choice" : "could not be read"}. Nothing is stored.`,
    h("p.lines", withCode(error.message)),
    h("div.buttons", choices.length ? choices : again(choose)),
  );
}
