// Who changed what, and when. Each change can be undone on its own.

import { call } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { moment } from "../format.js";
import { undoChange } from "../parts/action.js";
import { chips } from "../parts/chips.js";
import { dialog } from "../parts/dialog.js";
import { empty } from "../parts/states.js";
import { table, withNote } from "../parts/table.js";
import { link, linkWith } from "../route.js";
import { DECISIONS, describe } from "./change-words.js";
import { confirmUndo } from "./imports.js";

export const title = "Changes";
export const purpose = "Who changed what, and when. Undoing one change leaves the others alone.";

const PAGE = 50;
const FILTERS = [
  ["", "Decisions"],
  ["details", "Names, prices and stock"],
];

export function open(life) {
  const [filters, region, question] = [h("div"), h("div.stack"), dialog()];
  const answers = feed(region, life, {
    load: (query, signal) => call("GET", "changes", { query, signal }),
    draw: (answer, query) => draw(answer, query, question),
    everyMs: 3_000,
  });

  function ask(asked) {
    const kind = asked.get("kind") === "details" ? "details" : "";
    show(filters, chips("Kinds of change", "kind", FILTERS, kind, ["who", "item"]));
    const [who, item, before] = ["who", "item", "before"].map((name) => asked.get(name));
    answers.ask({ kind: kind || DECISIONS, who, item, before, limit: PAGE });
  }

  return { actions: filters, content: [region, question.element], ask };
}

function draw({ changes, next }, { who, item, before }, question) {
  const pages = [
    before && h("a", { href: linkWith({ before: null }) }, "Newest"),
    next && h("a", { href: linkWith({ before: next }) }, "Older"),
  ];
  return [
    (who || item) &&
      h(
        "p",
        ["Only changes", who && ` by ${who}`, item && [" to ", h("code", item)], ". "],
        h("a", { href: link("changes") }, "Show all"),
      ),
    h(
      "section.card",
      changes.length
        ? table(title, columns(question), changes, ({ id }) => id)
        : empty("changes", "No changes yet", h("p", "What anyone hides or pins is listed here.")),
      pages.some(Boolean) && h("footer", pages),
    ),
  ];
}

function columns(question) {
  return [
    { label: "What", kind: "wide", cell: describe },
    {
      label: "Who",
      kind: "whole",
      cell: ({ who }) => h("a", { href: linkWith({ who, before: null }) }, who),
    },
    { label: "When", kind: "whole", cell: ({ at, id }) => withNote(moment(at), `Change ${id}`) },
    { label: "Take back", kind: "action", cell: (change) => takeBack(change, question) },
  ];
}

function takeBack({ id, import_id, can_undo, undone_by }, question) {
  if (undone_by) return h("span.badge.info", "Undone");
  const onclick = () => (import_id ? confirmUndo(question, import_id) : undoChange(id));
  return (
    can_undo && h("button.button.small", { onclick, "aria-label": `Undo change ${id}` }, "Undo")
  );
}
