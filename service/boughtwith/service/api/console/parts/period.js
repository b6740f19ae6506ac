// The days on which a control holds, in UTC. The service's `until` is just past the last one.

import { h } from "../dom.js";
import { utcDay } from "../format.js";
import { field } from "./form-dialog.js";

const lastMoment = (until) => until && Date.parse(until) - 1;
const asInput = (time) => (time ? new Date(time).toISOString().slice(0, 10) : "");

/** As in "from 1 Dec 2027 until 24 Dec 2027". Blank without dates. */
export function periodWords(period) {
  const { from, until } = period ?? {};
  const ends = [from && `from ${utcDay(from)}`, until && `until ${utcDay(lastMoment(until))}`];
  const words = ends.filter(Boolean).join(" ");
  if (Date.parse(until) <= Date.now()) return `${words} (ended)`;
  return Date.parse(from) > Date.now() ? `${words} (not yet begun)` : words;
}

/** `read()` gives `from` and `until`. One that was left alone keeps its time of day. */
export function periodFields(period) {
  const { from = null, until = null } = period ?? {};
  const input = (id, time) => h("input", { id, type: "date", value: asInput(time) });
  const [first, last] = [input("first-day", from), input("last-day", lastMoment(until))];
  first.oninput = () => (last.min = first.value);
  last.min = first.value;
  const read = ({ value, defaultValue }, old) => (value === defaultValue ? old : value || null);
  return {
    element: [
      h("div.pair", field("First day", first), field("Last day", last)),
      h("p.note", "Leave a day blank for no limit. Days begin and end in UTC."),
    ],
    read: () => ({ from: read(first, from), until: read(last, until) }),
  };
}
