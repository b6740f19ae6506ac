// A product in the middle, and its neighbours down the left side and then the right.
// Places are in percent, so the drawing fits any width while its text keeps its size.

import { h, svg } from "../dom.js";
import { nameOf, tenths } from "../format.js";
import { productAddress } from "../route.js";
import { stateOf } from "./product-link.js";

const ROW = 62;
const LABEL_GAP = 3.5;
const REACH = 22;

export function graph({ nodes, edges }) {
  const [centre, ...others] = nodes;
  const rows = Math.ceil(others.length / 2);
  const height = Math.max(rows, 2) * ROW;
  const places = new Map(others.map(({ item }, rank) => [item, placeOf(rank, rows, height)]));
  places.set(centre.item, { x: 50, y: height / 2 });
  const spokes = new Map(
    edges.filter((edge) => edge.source === centre.item).map((edge) => [edge.target, edge]),
  );
  const mostLift = Math.max(...[...spokes.values()].map((edge) => edge.lift));
  const mostBaskets = Math.max(...nodes.map((node) => node.baskets));

  function tie({ source, target, lift }) {
    const [from, to] = [places.get(source), places.get(target)];
    const ends = { x1: `${from.x}%`, y1: from.y, x2: `${to.x}%`, y2: to.y };
    if (source !== centre.item) return svg("line.tie", ends);
    return svg("line.spoke", { ...ends, "stroke-width": 1 + (3 * lift) / mostLift });
  }

  function dot({ item, baskets }) {
    const { x, y } = places.get(item);
    const r = 4 + 8 * Math.sqrt(baskets / mostBaskets);
    return svg(item === centre.item ? "circle.centre" : "circle", { cx: `${x}%`, cy: y, r });
  }

  function label(node) {
    const { x, y } = places.get(node.item);
    const [side, start, end] = x < 50 ? ["left", 0, x - LABEL_GAP] : ["right", x + LABEL_GAP, 100];
    const box = { x: `${start}%`, width: `${end - start}%`, y: y - ROW / 2, height: ROW };
    const lift = `${tenths(spokes.get(node.item).lift)}× lift`;
    const notes = [lift, stateOf(node), node.name && node.item];
    return svg(
      "foreignObject",
      { ...box, "data-key": node.item },
      h(
        `a.${side}`,
        { href: productAddress(node.item), title: nameOf(node) },
        h("span", nameOf(node)),
        h("span.note", ` ${notes.filter(Boolean).join(" · ")}`),
      ),
    );
  }

  return svg(
    "svg.graph",
    { height, role: "group", "aria-label": `Neighbours of ${nameOf(centre)}` },
    svg("g", edges.toReversed().map(tie)),
    svg("g", nodes.map(dot)),
    others.map(label),
  );
}

function placeOf(rank, rows, height) {
  const fromMiddle = ((rank % rows) - (rows - 1) / 2) * ROW;
  const reach = REACH * Math.sqrt(1 - (fromMiddle / (height / 2)) ** 2);
  return { x: rank < rows ? 50 - reach : 50 + reach, y: height / 2 + fromMiddle };
}
