// What a region shows in place of its data, or above it.

import { isAdmin } from "../api.js";
import { h } from "../dom.js";
import { link } from "../route.js";
import { icon } from "./icons.js";

export function loading() {
  return h("div.loading", { role: "status" }, h("span.unseen", "Loading…"), h("i"), h("i"), h("i"));
}

export function empty(picture, title, ...rest) {
  return h("div.empty", icon(picture), h("h3", title), rest);
}

export function noRules() {
  const advice = isAdmin()
    ? [
        h("p", "The overview says why, and what to do."),
        h("a.button", { href: link("overview") }, "Go to the overview"),
      ]
    : h("p", "They come from your orders. Whoever runs the service can see what is missing.");
  return empty("rules", "There are no rules yet", advice);
}

/** `level` is "ok", "info", "warning" or "error". */
export function notice(level, title, ...rest) {
  const role = level === "error" ? "alert" : "status";
  return h(`div.notice.${level}`, { role }, icon(level), h("div", h("strong", title), rest));
}

/** The service's words put commands and settings between backticks. */
export function withCode(text) {
  return text.split("`").map((part, place) => (place % 2 ? h("code", part) : part));
}

export function failure(error, retry) {
  return h(
    "div.empty.failure",
    { role: "alert" },
    icon("error"),
    h("h3", "This could not be loaded"),
    h("p", error.message, error.mayPass && " The console keeps trying."),
    h("button.button", { onclick: retry }, "Try again"),
  );
}

export function outdated(error) {
  return notice("error", "What you see may be out of date", h("p", error.message));
}
