// The kept versions of the rules, re-mining with its progress, and rolling back.

import { call } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { count, days, duration, moment, percent, whole } from "../format.js";
import { act } from "../parts/action.js";
import { dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { noRules, notice } from "../parts/states.js";
import { table, withNote } from "../parts/table.js";
import { drawJob, isUnderWay, loadJob, remine } from "./remining.js";

export const title = "Versions";
export const purpose =
  "Each mining run makes a version of the rules. The newest are kept, and some back to a day ago.";

const ROLLBACK_MS = 15_000; // It waits until shoppers get the version.

export function open(life) {
  const [region, buttons, question] = [h("div.stack"), h("div.buttons"), dialog()];
  const { ask } = feed(region, life, { load: loadJob, draw, everyMs: 1_000 });

  function draw({ status, job }) {
    const { versions } = status;
    const earlier = versions.find((run) => run.version === status.rollback_offer);
    show(
      buttons,
      button("", "undo", "Roll back", earlier && (() => confirm(versions, earlier))),
      button(".primary", "again", "Re-mine now", !isUnderWay(job) && remine),
    );
    const restore = (run) =>
      h(
        "button.button",
        { onclick: () => confirm(versions, run), "aria-label": `Restore version ${run.version}` },
        "Restore",
      );
    const choice = { label: "Go back", cell: (run) => run !== versions[0] && restore(run) };
    return [
      job && drawJob(job, status),
      status.paused && paused(status),
      h(
        "section.card",
        versions.length
          ? table(title, [...columns(status), choice], versions, (one) => one.version)
          : noRules(),
      ),
    ];
  }

  function confirm(versions, target) {
    question.ask({
      title: "Roll back to this version?",
      body: consequences(versions, target),
      choices: [
        { label: "Discard and roll back", kind: ".primary.error", act: () => rollBack(target) },
      ],
    });
  }

  return {
    actions: buttons,
    content: [region, question.element],
    ask: (asked) => ask(asked.get("job")),
  };
}

/** Without `onclick` it is disabled, but keeps its focus. */
function button(kind, picture, label, onclick) {
  const attributes = { onclick: onclick || null, "aria-disabled": !onclick };
  return h(`button.button${kind}`, attributes, icon(picture), label);
}

function rollBack({ version }) {
  act("Rolling back", async () => {
    await call("POST", "rollback", { query: { to: version }, patienceMs: ROLLBACK_MS });
  });
}

/** It comes from the same status as the table, so the two always agree. */
function paused({ version }) {
  return notice(
    "warning",
    `Version ${version} is live again, and scheduled mining is paused`,
    h("p", "After a rollback, new orders are kept but not learnt from until you re-mine."),
  );
}

function consequences(versions, target) {
  const between = versions.indexOf(target) - 1;
  return h(
    "ul",
    h(
      "li",
      ["Shoppers get version ", h("code", target.version)],
      `, with ${count(target.rules, "rule")}, mined ${moment(target.mined_at)}.`,
    ),
    h("li", "The live version, ", h("code", versions[0].version), ", is discarded for good."),
    h(
      "li",
      "That also goes for ",
      between > 0 && `${count(between, "version")} in between, and for `,
      "any version that is made before you confirm.",
    ),
    h("li", "Scheduled mining is paused until you re-mine. No order is lost."),
  );
}

function columns(status) {
  const live = (run) => run.version === status.version && [" ", h("span.badge", "Live")];
  const hitRate = ({ tuning }) => (tuning.hit_rate == null ? "–" : percent(tuning.hit_rate));
  const period = (run) => run.oldest_basket && days(run.oldest_basket, run.newest_basket);
  return [
    {
      label: "Mined",
      kind: "wide",
      cell: (run) =>
        withNote([h("strong", moment(run.mined_at)), live(run)], h("code", run.version)),
    },
    {
      label: "Took",
      kind: "whole",
      cell: (run) =>
        withNote(duration(run.mining_seconds), run.incremental ? "changes only" : "in full"),
    },
    { label: "A rule needs", cell: thresholds },
    { label: "Baskets", kind: "number", cell: (run) => withNote(whole(run.baskets), period(run)) },
    {
      label: "Rules",
      kind: "number",
      cell: (run) => withNote(whole(run.rules), count(run.items, "product")),
    },
    { label: "Hit rate", kind: "number", cell: hitRate },
  ];
}

function thresholds({ min_counts: [, pair, ...longer], min_confidence }) {
  const others = longer.map((least, place) => `${whole(least)} for ${place + 3} products`);
  if (min_confidence) others.push(`${percent(min_confidence)} confidence`);
  return pair ? withNote(`${count(pair, "basket")} for a pair`, others.join(", ")) : "–";
}
