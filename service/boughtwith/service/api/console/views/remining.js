// Asking for a re-mine, and how far it has got.

import { call, nullIfMissing } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { act } from "../parts/action.js";
import { notice } from "../parts/states.js";
import { go, link, route } from "../route.js";

const STAGES = {
  waiting: "Waiting",
  reading: "Reading orders",
  tuning: "Tuning",
  mining: "Mining",
  publishing: "Publishing",
};

/** Starts one, and follows it under Versions unless the user has gone elsewhere meanwhile. */
export function remine() {
  const { view } = route();
  return act("Starting a re-mine", async () => {
    const { id } = await call("POST", "remine");
    if (route().view === view) go(link("versions", { job: id }), { replace: view === "versions" });
  });
}

/**
 * The `job`, unless the service has forgotten it, and the `status`. The job comes first, so that
 * the status holds the version that a finished one names.
 */
export async function loadJob(id, signal) {
  const path = `remine/${encodeURIComponent(id)}`;
  const job = id && (await call("GET", path, { signal }).catch(nullIfMissing));
  return { job, status: await call("GET", "status", { signal }) };
}

export const isUnderWay = (job) => Boolean(job) && !["done", "failed"].includes(job.state);

export function drawJob(job, status) {
  if (job.state === "failed") return notice("error", "The re-mine failed", h("p", job.error));
  if (job.state === "done") return outcome(job, status);
  const reached = Object.keys(STAGES).indexOf(job.stage);
  const step = (label, place) =>
    h(
      place < reached ? "li.passed" : "li",
      { "aria-current": place === reached ? "step" : null },
      label,
    );
  return notice(
    "info",
    `Re-mining: ${STAGES[job.stage].toLowerCase()}`,
    h("p", progress(job, status)),
    h("ol.steps", { "aria-hidden": true }, Object.values(STAGES).map(step)),
  );
}

/** On a busy shop the job's version is soon replaced, and then dropped. */
function outcome({ version, changed }, status) {
  if (!version) return notice("info", "There are no orders to learn from yet");
  if (status.paused) return null; // A rollback since then has made it untrue.
  const covers = ["Version ", h("code", status.version), " covers the orders up to your request."];
  return changed
    ? notice("ok", "The re-mine is done", h("p", covers))
    : notice("info", "There was nothing new to mine", h("p", covers));
}

function progress(job, status) {
  if (!status.miner_running) return "No re-miner is running. It will start when there is one.";
  if (job.stage === "waiting" && status.events.lag) {
    return `The consumer is ${count(status.events.lag, "event")} behind.`;
  }
  return "Shoppers get the live version until the new one is ready.";
}
