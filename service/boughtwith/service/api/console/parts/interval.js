// A range of likely changes, drawn against the line of no change.

import { h, svg } from "../dom.js";

const WIDEST = 1; // Longer ranges are cut off at a doubling.

/** The scale fits `all`, so that ranges side by side can be compared. */
export function interval({ estimate, low, high }, all) {
  if (low == null) return null;
  const ends = all.flatMap((one) => (one.low == null ? [] : [one.low, one.high ?? WIDEST]));
  const reach = Math.min(Math.max(...ends.map(Math.abs)), WIDEST);
  const x = (value) => `${50 + 50 * Math.min((value ?? WIDEST) / reach, 1)}%`;
  const across = (kind, x1, x2) => svg(`line.${kind}`, { x1, x2, y1: "50%", y2: "50%" });
  return h(
    "figure.interval",
    { "aria-hidden": true },
    svg(
      "svg",
      across("axis", "0%", "100%"),
      across("range", x(low), x(high)),
      svg("line.zero", { x1: "50%", x2: "50%", y1: "0%", y2: "100%" }),
      estimate != null && across("dot", x(estimate), x(estimate)),
    ),
    h("figcaption", "No change"),
  );
}
