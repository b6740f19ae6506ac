// Says what an action did. The message stays until it is dismissed or the next one comes.

import { focusOn, h, show } from "../dom.js";
import { icon } from "./icons.js";

const region = document.getElementById("toasts");
let origin = null; // Where focus was before it came into the toast.

/** `level` is a notice's, or "busy". With `undo`, there is a button and a key for it. */
export function toast(level, message, undo) {
  const keys = "Control+Z Meta+Z";
  replace(
    h(
      `div.toast.${level}`,
      icon(level === "busy" ? "again" : level),
      h("p", message),
      undo && [
        h("button.button.small", { onclick: undo, "aria-keyshortcuts": keys }, "Undo"),
        h("kbd", navigator.platform.startsWith("Mac") ? "⌘Z" : "Ctrl+Z"),
      ],
      h("button.dismiss", { onclick: clearToast, "aria-label": "Dismiss" }, icon("close")),
    ),
  );
  if (document.activeElement.matches("a, button, input, select")) {
    document.activeElement.scrollIntoView({ block: "nearest" });
  }
}

export function clearToast() {
  replace(null);
}

function replace(content) {
  if (region.contains(document.activeElement)) {
    if (origin?.isConnected) origin.focus({ preventScroll: true });
    else focusOn(document.getElementById("view"));
  }
  show(region, content);
  document.documentElement.style.setProperty("--toast-height", `${region.offsetHeight}px`);
}

region.addEventListener("focusin", ({ relatedTarget }) => {
  if (!region.contains(relatedTarget)) origin = relatedTarget;
});

// A dialog, a list of matches and typed text have their own uses for these keys.
addEventListener("keydown", (event) => {
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") clearToast();
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  const isTyping = event.target.matches("input") && event.target.value;
  const button = region.querySelector("[aria-keyshortcuts]");
  if (isUndo && !isTyping && button) {
    event.preventDefault();
    button.click();
  }
});
