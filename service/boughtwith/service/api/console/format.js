// Numbers and times as people read them. The words are English, and so are the separators.

const LOCALE = "en-GB";
const numbers = (options) => new Intl.NumberFormat(LOCALE, options).format;
const dates = (options) => (time) => new Date(time).toLocaleString(LOCALE, options);

export const whole = numbers({ maximumFractionDigits: 0 });
export const rounded = numbers({
  maximumSignificantDigits: 2,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
const percentage = numbers({
  style: "percent",
  maximumSignificantDigits: 2,
  maximumFractionDigits: 1,
  roundingPriority: "morePrecision",
});
export const tenths = numbers({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const change = numbers({
  style: "percent",
  signDisplay: "always",
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});
const hundredths = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const money = ({ amount, currency }) => `${hundredths(amount)} ${currency ?? ""}`.trim();
export const list = (words) => new Intl.ListFormat(LOCALE).format(words);

export const days = (first, last) =>
  new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium" }).formatRange(
    new Date(first),
    new Date(last),
  );
export const utcDay = dates({ dateStyle: "medium", timeZone: "UTC" });
export const moment = dates({ dateStyle: "medium", timeStyle: "medium" });
export const clock = dates({ timeStyle: "medium" });

export function count(number, noun, plural = `${noun}s`) {
  return `${whole(number)} ${number === 1 ? noun : plural}`;
}

export function duration(seconds) {
  if (seconds < 100) return `${rounded(Number(seconds.toFixed(2)))} s`;
  if (seconds < 100 * 60) return `${whole(seconds / 60)} min`;
  if (seconds < 48 * 3_600) return `${whole(seconds / 3_600)} h`;
  return count(Math.round(seconds / 86_400), "day");
}

/** Only all of them are 100%. */
export const percent = (share) => (share > 0.999 && share < 1 ? "over 99.9%" : percentage(share));

export const nameOf = (product) => product.name ?? product.item;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
