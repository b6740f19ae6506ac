// The list of imports, and taking one back.

import { call, isAdmin } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { act } from "../parts/action.js";
import { card } from "../parts/cards.js";
import { table } from "../parts/table.js";

/** A large file takes minutes to read, to store or to take back. */
export const IMPORT_MS = 30 * 60_000;

const STATES = {
  incomplete: ["span.badge.warning", "Under way, or broken off"],
  done: ["span.badge", "Imported"],
  undoing: ["span.badge.warning", "Being undone"],
  undone: ["span.badge.info", "Undone"],
};

export function drawImports(imports, question) {
  const undo = (one) =>
    h(
      "button.button.small",
      { onclick: () => confirmUndo(question, one.id), "aria-label": `Undo ${one.source}` },
      "Undo",
    );
  const takeBack = (one) => {
    if (one.can_undo) return (isAdmin() || one.kind === "catalog") && undo(one);
    return one.state !== "undone" && h("span.note", "Too old to undo");
  };
  const columns = [
    { label: "File", kind: "wide", cell: (one) => h("strong", one.source) },
    { label: "When", kind: "whole", cell: (one) => moment(one.id * 1_000) },
    {
      label: "Holds",
      kind: "whole",
      cell: (one) => count(one.entries, one.kind === "orders" ? "order" : "product"),
    },
    { label: "State", kind: "whole", cell: (one) => h(...STATES[one.state]) },
    { label: "Take back", kind: "action", cell: takeBack },
  ];
  return card(
    "Imports",
    imports.length
      ? table("Imports", columns, imports, (one) => one.id)
      : h("p.padded.note", "Nothing has been imported yet."),
  );
}

/** It asks first, since only the file can bring an import back. */
export function confirmUndo(question, id) {
  const undo = () =>
    act("Undoing the import", async () => {
      await call("POST", `imports/${id}/undo`, { patienceMs: IMPORT_MS });
      return { message: "The import is undone. Suggestions follow shortly." };
    });
  question.ask({
    title: `Undo the import of ${moment(id * 1_000)}?`,
    body: h(
      "ul",
      h("li", "What it added goes, and what it replaced comes back."),
      h("li", "Live orders, other imports and later changes stay."),
      h("li", "To have it again, upload the file again."),
    ),
    choices: [{ label: "Undo the import", kind: ".primary.error", act: undo }],
  });
}
