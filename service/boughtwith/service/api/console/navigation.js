// Who is signed in, and the links to their views. The cart is found as it was left.

import { user } from "./api.js";
import { h, show } from "./dom.js";
import { icon } from "./parts/icons.js";
import { link } from "./route.js";
import { groupsOfUser } from "./views.js";

const region = document.getElementById("views");
const CART = "boughtwith.cart";
const addressOf = (name) => (name === "cart" && sessionStorage.getItem(CART)) || link(name);

/** On a narrow screen, only the first views show until it `isExpanded`. */
export function showNavigation(current, isExpanded = false) {
  if (current === "cart") sessionStorage.setItem(CART, location.hash);
  const expand = (wanted) => showNavigation(current, wanted);
  const entry = ([name, { title }]) =>
    h(
      "a",
      {
        href: addressOf(name),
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
