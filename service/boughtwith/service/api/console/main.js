// Shows the view that the address names, or the sign-in form.

import { savedToken, session } from "./api.js";
import { focusOn, h, show } from "./dom.js";
import { icon } from "./parts/icons.js";
import { clearToast } from "./parts/toast.js";
import { link, route, takeLinkedToken } from "./route.js";
import { askForToken } from "./sign-in.js";
import { themeSwitch } from "./theme.js";
import * as cart from "./views/cart.js";
import * as overview from "./views/overview.js";
import * as rejected from "./views/rejected.js";
import * as results from "./views/results.js";
import * as rules from "./views/rules.js";
import * as versions from "./views/versions.js";

// A view has a `title`, a `purpose` and `open(signal)`. That gives its `content`, perhaps
// `actions`, and `ask(asked)`, which is called for each address. `signal` aborts when it is left.
const VIEWS = new Map(Object.entries({ overview, cart, rules, results, versions, rejected }));

const shell = document.getElementById("console");
const main = document.getElementById("view");
let shown = null;

function follow() {
  const token = takeLinkedToken();
  if (token || !savedToken()) return signOut({ token });
  const { view, asked } = route();
  const name = VIEWS.has(view) ? view : "overview";
  if (shown?.name !== name) open(name);
  shown.ask(asked);
}

function open(name) {
  const { title, purpose, open } = VIEWS.get(name);
  const [life, heading] = [new AbortController(), h("h1", title)];
  shown?.life.abort();
  clearToast();
  shown = { name, life, ...open(life.signal) };
  main.replaceChildren(
    h("div.heading", h("div", heading, h("p", purpose)), shown.actions),
    ...shown.content,
  );
  show(document.getElementById("views"), [...VIEWS].map(navigationLink));
  document.title = `${title} · boughtwith`;
  shell.hidden = false;
  scrollTo(0, 0);
  focusOn(heading);
}

function navigationLink([name, { title }]) {
  const current = name === shown.name ? "page" : null;
  return h("a", { href: link(name), "aria-current": current }, icon(name), h("span", title));
}

function signOut(options) {
  shown?.life.abort();
  shown = null;
  shell.hidden = true;
  main.replaceChildren();
  clearToast();
  askForToken(follow, options);
}

document
  .getElementById("tools")
  .append(
    h("a.tool", { href: "docs" }, icon("book"), h("span", "API reference")),
    themeSwitch(),
    h("button.tool", { onclick: () => signOut() }, icon("leave"), h("span", "Sign out")),
  );
document.getElementById("skip").onclick = () => focusOn(main.querySelector("h1"));
session.addEventListener("refused", () =>
  signOut({ message: "The service no longer accepts your token. Sign in again." }),
);
addEventListener("hashchange", follow);
follow();
