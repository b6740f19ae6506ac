// What the controls are called, and the strengths on offer.

import { percent } from "../format.js";

export const BOOSTS = [4, 2, 1, 0.5, 0.25];
export const MARGIN_BOOSTS = [0, 0.25, 0.5, 1];

export function boostWords(boost) {
  if ((boost ?? 1) === 1) return "Neither boosted nor buried";
  return `${boost > 1 ? "Boosted" : "Buried"}, as if ${boost} times as likely`;
}

export function marginWords(strength) {
  return strength ? `Margin counts, at ${percent(strength)} strength` : "Margin does not count";
}

const SUFFIXES = { one: "st", two: "nd", few: "rd", other: "th" };
const ordinals = new Intl.PluralRules("en", { type: "ordinal" });

export const ordinal = (place) => place + SUFFIXES[ordinals.select(place)];
