// Uploading orders or products, and the imports that were made.

import { call, isAdmin } from "../api.js";
import { h, show } from "../dom.js";
import { feed } from "../feed.js";
import { act } from "../parts/action.js";
import { chips } from "../parts/chips.js";
import { dialog } from "../parts/dialog.js";
import { go, link } from "../route.js";
import { drawImports } from "./imports.js";
import { drawJob, loadJob } from "./remining.js";
import { uploadForm } from "./upload-form.js";

export const title = "Uploads";
export const purpose = "Load your shop's exports. You see what a file would do before it does it.";

const KINDS = [
  ["orders", "Orders"],
  ["products", "Products"],
];

export function open(life) {
  const [kinds, formRegion, region, question] = [h("div"), h("div"), h("div.stack"), dialog()];
  const answers = feed(region, life, { load, draw, everyMs: 2_000 });
  let shownKind;

  function draw({ imports, job, status }) {
    const isReady = job?.state === "done" && status.rules > 0;
    return [
      job && drawJob(job, status),
      isReady && h("p", h("a.button", { href: link("cart") }, "See what is suggested")),
      drawImports(imports, question),
    ];
  }

  /** New orders are learnt from at once, unless a rollback has paused that. */
  function learn() {
    act("Starting a re-mine", async () => {
      const { paused } = await call("GET", "status");
      if (paused) return { message: "The orders are imported. Mining is paused until you re-mine." };
      const { id } = await call("POST", "remine");
      if (!life.aborted) go(link("uploads", { kind: shownKind, job: id }), { replace: true });
      return { message: "The orders are imported." };
    });
  }

  function ask(asked) {
    const kind = isAdmin() && asked.get("kind") !== "products" ? "orders" : "products";
    show(kinds, isAdmin() && chips("What to upload", "kind", KINDS, kind));
    if (kind !== shownKind) {
      formRegion.replaceChildren(uploadForm(kind, life, kind === "orders" ? learn : null));
    }
    shownKind = kind;
    answers.ask(isAdmin() && asked.get("job"));
  }

  return { actions: kinds, content: [formRegion, region, question.element], ask };
}

async function load(jobId, signal) {
  const [imports, progress] = await Promise.all([
    call("GET", "imports", { signal }),
    jobId && loadJob(jobId, signal),
  ]);
  return { imports, ...progress };
}
