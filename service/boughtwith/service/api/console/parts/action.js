// Does what the user asked for, once, and says how it went.

import { ApiError, call, session } from "../api.js";
import { clearToast, toast } from "./toast.js";

const underWay = new Set();

/**
 * `doing` names the action, as in "Hiding Teacup". `work()` does it, and may give a `message` and
 * the service's `answer`, whose change can then be undone. Gives whether it worked.
 */
export async function act(doing, work) {
  if (underWay.has(doing)) return false;
  underWay.add(doing);
  toast("busy", `${doing}…`);
  try {
    report((await work()) ?? {});
    return true;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // Without an answer, nobody knows whether the service did it.
    const outcome = error.status ? "did not work" : "was not confirmed";
    toast("error", `${doing} ${outcome}. ${error.message}`);
    return false;
  } finally {
    underWay.delete(doing);
    session.dispatchEvent(new Event("changed"));
  }
}

function report({ message, answer }) {
  if (answer && !answer.change) toast("info", "Nothing needed to change.");
  else if (message) toast("ok", message, answer && (() => undoChange(answer.change)));
  else clearToast();
}

export function undoChange(id) {
  return act(`Undoing change ${id}`, async () => {
    await call("POST", `changes/${id}/undo`);
    return { message: "Undone." };
  });
}

/** A double click's second half, or a held key, would press whatever took the button's place. */
export function ignoreRepeats() {
  let wasOnButton = false;
  const ignore = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onClick = (event) => {
    if (event.detail < 2) wasOnButton = Boolean(event.target.closest("button"));
    else if (wasOnButton) ignore(event);
  };
  const onKey = (event) => {
    if (event.repeat && event.key === "Enter") ignore(event);
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}
