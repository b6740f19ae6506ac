// The address's fragment holds the view and what it is asked, such as `#rules?q=tea&page=2`.

import { toQuery } from "./api.js";

const TOKEN_LINK = "#token=";

export function route() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view, asked: new URLSearchParams(query.join("?")) };
}

export function link(view, fields = {}) {
  const query = toQuery(fields);
  return query.size ? `#${view}?${query}` : `#${view}`;
}

export const productAddress = (item) => link("product", { item });

/** A link to this view with some of its fields changed. */
export function linkWith(changes) {
  const { view, asked } = route();
  const fields = Object.fromEntries([...asked.keys()].map((name) => [name, asked.getAll(name)]));
  return link(view, { ...fields, ...changes });
}

/** With `replace`, Back skips the address that is left, as it should while someone types. */
export function go(address, { replace = false } = {}) {
  if (replace) location.replace(address);
  else location.assign(address);
}

/** The token of a sign-in link, which is taken out of the address and the tab's history. */
export function takeLinkedToken() {
  if (!location.hash.startsWith(TOKEN_LINK)) return null;
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", location.pathname + location.search);
  return token;
}
