// Line icons on a grid of 24.

import { svg } from "../dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  overview: "M3 12h4l3-7 4 14 3-7h4",
  cart: "M3 4h2.5l2.5 11h10l2.5-8H6.5M9.5 19.5h.1M16.5 19.5h.1",
  rules: "M4 7h5m-5 10h5M9 7c4 0 2 5 6 5-4 0-2 5-6 5m6-5h5m-3-3 3 3-3 3",
  results: "M4 20h16M7 16v-4m5 4V9m5 7V5",
  versions: "M12 4 3 9l9 5 9-5zM3 14.5l9 5 9-5",
  rejected: `${RING}M5.7 5.7l12.6 12.6`,
  changes: `${RING}M12 7v5l3.5 2`,
  uploads: "M12 15V4M8 8l4-4 4 4M4 15v5h16v-5",
  review: "M4 6.5 5.5 8l3-3M4 16.5 5.5 18l3-3M12 7h8m-8 10h8",
  controls: "M4 7h16M4 17h16M9 4v6m6 4v6",
  product: "M4 4h8l8.5 8.5-8 8L4 12zM8.5 8.5h.1",
  more: "M4 7h16M4 12h16M4 17h16",
  user: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20c1-6 14-6 15 0",
  ok: `${RING}M8.5 12.3l2.4 2.4 4.6-5`,
  info: `${RING}M12 11v5m0-8v.1`,
  warning: "M12 4 2.5 20h19zM12 10v4.5m0 2.7v.1",
  error: `${RING}M12 7.5V13m0 3v.1`,
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zm5 12 4.5 4.5",
  close: "M7 7l10 10M17 7 7 17",
  plus: "M12 6v12M6 12h12",
  pin: "M8 4h8M9.5 4v6L6 15h12l-3.5-5V4M12 15v6",
  hide: "M3 12c4-8 14-8 18 0-4 8-14 8-18 0zM4.5 4.5l15 15",
  never: `${RING}M8 12h8`,
  calendar: "M4 6h16v14H4zM4 10.5h16M8 3.5V7m8-3.5V7",
  up: "M12 19V5m-5 5 5-5 5 5",
  down: "M12 5v14m-5-5 5 5 5-5",
  undo: "M9 5 4 10l5 5M4 10h11a5 5 0 0 1 0 10h-3",
  again: "M20 5v5h-5m4.7 0A8 8 0 1 0 19 16",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  book: "M12 7c-2-2-6-2-9-2v13c3 0 7 0 9 2 2-2 6-2 9-2V5c-3 0-7 0-9 2v13",
  leave: "M10 4H5v16h5m0-8h10m-4-4 4 4-4 4",
};

export function icon(name) {
  return svg(
    "svg.icon",
    { viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );
}
