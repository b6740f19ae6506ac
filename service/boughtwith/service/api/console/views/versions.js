// The kept versions of the rules, re-mining with its progress, and rolling back.

import { call } from "../api.js";
import { h } from "../dom.js";
import { feed } from "../feed.js";
import { count, days, duration, moment, percent, whole } from "../format.js";
import { dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { noRules, notice } from "../parts/states.js";
import { table, withNote } from "../parts/table.js";
import { attempt, toast } from "../parts/toast.js";
import { go, link } from "../route.js";
import { drawJob, loadJob } from "./remining.js";

export const title = "Versions";
export const purpose =
  "Each mining run makes a version of the rules. The newest are kept, and some back to a day ago.";

export function open(life) {
  const [region, question] = [h("div.stack"), dialog()];
  const remineButton = h(
    "button.button.primary",
    { onclick: remine },
    icon("again"),
    "Re-mine now",
  );
  const backButton = h(
    "button.button",
    { onclick: () => confirmRollback(), "aria-disabled": true },
    icon("undo"),
    "Roll back",
  );
  let versions = [];
  let isRollingBack = false;

  const choice = {
    label: "Go back",
    cell: (run) =>
      run !== versions[0] &&
      h(
        "button.button",
        {
          onclick: () => confirmRollback(run),
          "aria-label": `Restore version ${run.version}`,
          "aria-disabled": isRollingBack,
        },
        "Restore",
      ),
  };

  const { ask, refresh } = feed(region, life, {
    load,
    draw,
    everyMs: 1_000,
  });

  function draw({ status, job }) {
    versions = status.versions;
    backButton.ariaDisabled = isRollingBack || versions.length < 2;
    if (versions.length < 2) question.element.close();
    return [
      job && drawJob(job, status),
      status.paused && notice("warning", "Scheduled mining is paused", h("p", PAUSED)),
      h(
        "section.card",
        versions.length
          ? table(title, [...columns(status), choice], versions, (one) => one.version)
          : noRules(),
      ),
    ];
  }

  function showJob(job) {
    if (life.aborted) return;
    go(link("versions", { job }), { replace: true });
    refresh();
  }

  function remine() {
    attempt("The re-mine did not start.", async () => showJob((await call("POST", "remine")).id));
  }

  /** To the `chosen` version, or else to whichever is the previous one. */
  function confirmRollback(chosen) {
    if (backButton.ariaDisabled === "true") return;
    question.ask(() => {
      const [live, previous] = versions;
      const act = () => rollBack(chosen ? { to: chosen.version } : { from: live.version });
      return {
        title: `Roll back to ${chosen ? "this" : "the previous"} version?`,
        body: consequences(versions, chosen ?? previous),
        choices: [{ label: "Discard and roll back", kind: ".primary.error", act }],
      };
    });
  }

  async function rollBack(query) {
    backButton.ariaDisabled = isRollingBack = true;
    await attempt("The rollback was not confirmed.", async () => {
      const { version } = await call("POST", "rollback", { query });
      toast("ok", `Version ${version} is live again.`);
    });
    isRollingBack = false;
    showJob(null);
  }

  return {
    actions: h("div.buttons", backButton, remineButton),
    content: [region, question.element],
    ask: (asked) => ask(asked.get("job")),
  };
}

/** The job comes first, so that the status holds the version that a finished one names. */
async function load(id, signal) {
  const job = id && (await loadJob(id, signal));
  return { job, status: await call("GET", "status", { signal }) };
}

const PAUSED = "After a rollback, new orders are kept but not learnt from until you re-mine.";

function consequences(versions, target) {
  const between = versions.findIndex((run) => run.version === target.version) - 1;
  return h(
    "ul",
    h(
      "li",
      ["Shoppers get version ", h("code", target.version)],
      `, with ${count(target.rules, "rule")}, mined ${moment(target.mined_at)}.`,
    ),
    h("li", "The live version, ", h("code", versions[0].version), ", is discarded for good."),
    between > 0 && h("li", `That also goes for ${count(between, "version")} in between.`),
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
