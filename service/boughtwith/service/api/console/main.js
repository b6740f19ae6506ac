// Shows the view that the address names, or the sign-in form.

import { session, user } from "./api.js";
import { focusOn, h } from "./dom.js";
import { showNavigation } from "./navigation.js";
import { ignoreRepeats } from "./parts/action.js";
import { icon } from "./parts/icons.js";
import { clearToast } from "./parts/toast.js";
import { link, route, takeLinkedToken } from "./route.js";
import { askForToken } from "./sign-in.js";
import { themeSwitch } from "./theme.js";
import { viewsOfUser } from "./views.js";

const shell = document.getElementById("console");
const main = document.getElementById("view");
let shown = null;

function follow() {
  const token = takeLinkedToken();
  if (token || !user()) return signOut({ token });
  const views = viewsOfUser();
  const [home] = views.keys();
  if (!views.has(route().view)) history.replaceState(null, "", link(home));
  const { view, asked } = route();
  if (shown?.name !== view) open(view, views.get(view));
  showNavigation(view);
  shown.ask(asked);
}

function open(name, { title, purpose, open }) {
  const [life, heading] = [new AbortController(), h("h1", title)];
  shown?.life.abort();
  clearToast();
  shown = { name, life, ...open(life.signal) };
  main.replaceChildren(
    h("div.heading", h("div", heading, h("p", purpose)), shown.actions),
    ...shown.content,
  );
  document.title = `${title} · boughtwith`;
  shell.hidden = false;
  scrollTo(0, 0);
  focusOn(heading);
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
ignoreRepeats();
addEventListener("hashchange", follow);
follow();
