// The kept events that could not be used, and what to do about each.

import { call } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { capitalised, count, moment } from "../format.js";
import { chips } from "../parts/chips.js";
import { icon } from "../parts/icons.js";
import { empty, withCode } from "../parts/states.js";
import { table, withNote } from "../parts/table.js";
import { go, linkWith } from "../route.js";

export const title = "Rejected events";
export const purpose = "Events that could not be used, and why. They never hold up the others.";

const LISTED = 200;
const REASONS = {
  unreadable: "Unreadable",
  unmappable: "Does not fit its mapping",
  too_late: "Too late",
  future_time: "Dated in the future",
  empty_checkout: "Empty checkout",
  over_limit: "Over a limit",
  missed: "Deleted before it was read",
};

const id = (value) => (value ? h("code", value) : "–");
const COLUMNS = [
  {
    label: "When",
    kind: "whole",
    cell: ({ at, topic, partition, offset }) =>
      withNote(
        moment(at),
        `${topic ? `${topic}, partition` : "Partition"} ${partition}, offset ${offset ?? "–"}`,
      ),
  },
  {
    label: "Reason",
    kind: "whole",
    cell: ({ reason }) => h("span.badge.warning", REASONS[reason] ?? reason),
  },
  {
    label: "What happened, and what to do",
    kind: "wide",
    cell: ({ detail, remedy }) => withNote(capitalised(detail), withCode(remedy)),
  },
  { label: "Cart", kind: "id", cell: (event) => id(event.cart_id) },
  { label: "Order", kind: "id", cell: (event) => id(event.order_id) },
];

export function open(life) {
  const [region, reasons] = [h("div.stack"), h("div")];
  const search = h("input", {
    type: "search",
    "aria-label": "Search the rejected events",
    placeholder: "Cart or order id",
    oninput: () => go(linkWith({ search: search.value }), { replace: true }),
  });
  const answers = feed(region, life, {
    // One more than is listed tells whether there are more.
    load: (filter, signal) =>
      call("GET", "dead-letters", { query: { ...filter, limit: LISTED + 1 }, signal }),
    draw,
    everyMs: 3_000,
  });

  function ask(asked) {
    const reason = Object.hasOwn(REASONS, asked.get("reason")) ? asked.get("reason") : "";
    if (document.activeElement !== search) search.value = asked.get("search") ?? "";
    const choices = [["", "All"], ...Object.entries(REASONS)];
    show(reasons, chips("Reasons", "reason", choices, reason, ["search"]));
    answers.ask({ reason, search: asked.get("search")?.trim() });
  }

  return { actions: h("div.search", icon("search"), search), content: [reasons, region], ask };
}

function draw(events, { reason, search }) {
  if (!events.length) return h("section.card", reason || search ? noMatch() : none());
  const more = `These are the newest ${count(LISTED, "event")}. Search to find an older one.`;
  return h(
    "section.card",
    table(title, COLUMNS, events.slice(0, LISTED), ({ at, offset }) => `${at} ${offset}`),
    events.length > LISTED && h("footer", more),
  );
}

function none() {
  const text = "An event that comes too late, is unreadable or is past a limit is listed here.";
  return empty("ok", "No event has been rejected", h("p", text));
}

function noMatch() {
  return empty("search", "No rejected event matches", h("p", "All that are kept were searched."));
}
