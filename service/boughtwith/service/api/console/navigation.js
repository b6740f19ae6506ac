// Who is signed in, and the links to their views. A link leads back to where its view was left.

import { user } from "./api.js";
import { h, show } from "./dom.js";
import { icon } from "./parts/icons.js";
import { link } from "./route.js";
import { groupsOfUser } from "./views.js";

const region = document.getElementById("views");
const addressKey = (name) => `boughtwith.address.${name}`;

/** On a narrow screen, only the first views show until it `isExpanded`. */
export function showNavigation(current, isExpanded = false) {
  sessionStorage.setItem(addressKey(current), location.hash);
  const expand = (wanted) => showNavigation(current, wanted);
  const entry = ([name, { title }]) =>
    h(
      "a",
      {
        href: sessionStorage.getItem(addressKey(name)) ?? link(name),
        "aria-current": name === current ? "page" : null,
        onclick: () => expand(false),
      },
      icon(name),
      h("span", title),
    );
  show(
    region,
    groupsOfUser().map(([heading, views]) => [
      heading && h("p.group", heading),
      Object.entries(views).map(entry),
    ]),
    h(
      "button.more",
      { "aria-expanded": isExpanded, onclick: () => expand(!isExpanded) },
      icon(isExpanded ? "close" : "more"),
      "More",
    ),
  );
  region.onkeydown = ({ key }) => {
    if (key === "Escape") expand(false);
  };
  show(
    document.getElementById("user"),
    icon("user"),
    h("span.unseen", "Signed in as "),
    h("span", user().name),
  );
}
