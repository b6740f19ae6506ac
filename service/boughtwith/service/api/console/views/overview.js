// Whether the service is healthy and fresh, at a glance.

import { call } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { count, days, duration, moment, percent, rounded, whole } from "../format.js";
import { chart } from "../parts/chart.js";
import { chips } from "../parts/chips.js";
import { notice, withCode } from "../parts/states.js";
import { link } from "../route.js";
import { remine } from "./remining.js";

export const title = "Overview";
export const purpose = "How events are flowing, and how fresh the suggestions are.";

const LEVELS = { info: "info", warning: "warning", failing: "error" };
const NONE = "–";
const PERIODS = new Map([
  ["10", "10 minutes"],
  ["60", "1 hour"],
]);
const USUAL_PERIOD = "10";

const leadTo = (view, label) => () => h("a.button", { href: link(view) }, label);
const REMEDIES = {
  uploads: leadTo("uploads", "Upload orders"),
  rejected: leadTo("rejected", "See the rejected events"),
  cart: leadTo("cart", "Try a cart"),
  remine: () => h("button.button", { onclick: remine }, "Re-mine now"),
};

export function open(life) {
  const region = h("div.stack");
  const periods = h("div");
  const answers = feed(region, life, {
    load: (_, signal) =>
      Promise.all(["status", "history"].map((path) => call("GET", path, { signal }))),
    draw,
    everyMs: 2_000,
  });

  function ask(asked) {
    const chosen = PERIODS.has(asked.get("last")) ? asked.get("last") : USUAL_PERIOD;
    show(periods, chips("Period of the charts", "last", [...PERIODS], chosen));
    answers.ask(Number(chosen));
  }

  return { actions: periods, content: [region], ask };
}

function draw([status, { samples, step_seconds }], minutes) {
  const since = Date.parse(samples.at(-1)?.at) - minutes * 60_000;
  const history = { samples: samples.filter(({ at }) => Date.parse(at) >= since), step_seconds };
  return [
    h("div.health.stack", health(status)),
    h(
      "div.tile-grid",
      figures(status, history).map((figure) => tile(figure, history)),
    ),
    h("div.halves", liveRules(status), events(status)),
  ];
}

function health({ health, rules, notices }) {
  return [
    !rules && h("h2", "There are no rules yet"),
    rules && health === "ok" && notice("ok", "The service is healthy."),
    notices.map(({ level, message, action, remedy }) =>
      notice(LEVELS[level], message, h("p", withCode(action)), REMEDIES[remedy]?.()),
    ),
  ];
}

function figures(status, history) {
  const { window, checked_age_seconds: checked, tuning } = status;
  return [
    {
      label: "Events a second",
      field: "events_per_second",
      value: history.samples.at(-1)?.events_per_second,
      format: rounded,
      note: "Read by the consumer",
    },
    {
      label: "Consumer lag",
      field: "lag",
      value: status.events.lag,
      note: status.events.lag == null ? "The event log can't be read" : "Events still to read",
    },
    {
      label: "Age of the rules",
      field: "rule_age_seconds",
      value: status.rule_age_seconds,
      format: duration,
      note:
        checked == null ? "No rules yet" : `Last checked ${duration(Math.round(checked))} ago`,
    },
    {
      label: "Open carts",
      field: "open_carts",
      value: status.carts.open,
      note: "Not checked out yet",
    },
    {
      label: "Abandoned carts",
      field: "abandoned_carts",
      value: status.carts.abandoned,
      note: "Left idle, since the start",
    },
    {
      label: "Baskets in the window",
      field: "baskets",
      value: status.baskets,
      note: window ? days(window.oldest_basket, window.newest_basket) : "No rules yet",
    },
    {
      label: "Hit rate",
      field: "hit_rate",
      value: tuning?.hit_rate,
      format: percent,
      note:
        tuning?.hit_rate == null
          ? "Too few orders to measure"
          : "Left-out items found in the top 10",
    },
  ];
}

function tile({ label, field, value, format = whole, note }, history) {
  return h(
    "section.card.tile",
    { "aria-label": label },
    h("h2", label),
    h("p.value", value == null ? NONE : format(value)),
    h("p.note", note),
    chart(history, field, format, value),
  );
}

function liveRules(status) {
  const ifMined = (write) => (status.version ? write() : NONE);
  return facts("Live rules", h("a", { href: link("versions") }, "Versions"), {
    Version: ifMined(() => h("code", status.version)),
    Size: ifMined(() => `${count(status.rules, "rule")}, ${count(status.items, "product")}`),
    Mined: ifMined(() => `${moment(status.mined_at)}, in ${duration(status.mining_seconds)}`),
    "Re-miner": status.miner_running ? (status.paused ? "Paused" : "Running") : "Not running",
  });
}

function events({ events, recent_events: recent, item_id }) {
  return facts("Events", h("a", { href: link("rejected") }, "See the rejected"), {
    Accepted: whole(events.accepted),
    Rejected: whole(events.rejected),
    "Deleted before they were read": whole(events.missed),
    "Recently refused": `${recent.refused} of ${recent.sent} sent`,
    "Recently skipped": `${recent.skipped} of ${recent.sent} sent`,
    "Recently rejected": `${recent.rejected} of ${recent.read} read`,
    "Webhooks name products by": item_id === "sku" ? "SKU" : `${item_id} id`,
  });
}

function facts(heading, more, entries) {
  return h(
    "section.card",
    h("header", h("h2", heading), more),
    h(
      "dl.facts",
      Object.entries(entries).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
    ),
  );
}
