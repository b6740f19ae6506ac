// Every view, and who may open it.
//
// A view has a `title`, a `purpose` and `open(signal)`. That gives its `content`, perhaps
// `actions`, and `ask(asked)`, which is called for each address. `signal` aborts when it is left.

import { isAdmin } from "./api.js";
import * as cart from "./views/cart.js";
import * as changes from "./views/changes.js";
import * as controls from "./views/controls.js";
import * as overview from "./views/overview.js";
import * as product from "./views/product.js";
import * as rejected from "./views/rejected.js";
import * as results from "./views/results.js";
import * as review from "./views/review.js";
import * as rules from "./views/rules.js";
import * as uploads from "./views/uploads.js";
import * as versions from "./views/versions.js";

const MERCHANDISING = {
  cart,
  controls,
  review,
  changes,
  rules,
  results,
  uploads,
};

// These are reached by links, and not from the navigation.
const UNLISTED = { product };

const OPERATING = { versions, rejected };

/** The navigation's groups, each a heading and its views. The first view is the user's home. */
export function groupsOfUser() {
  const merchandising = ["Merchandising", MERCHANDISING];
  return isAdmin() ? [[null, { overview }], merchandising, ["Service", OPERATING]] : [merchandising];
}

export function viewsOfUser() {
  const listed = groupsOfUser().map(([, views]) => views);
  return new Map([...listed, UNLISTED].flatMap(Object.entries));
}
