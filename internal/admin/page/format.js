// Writes numbers and times for people.

const number = (options) => new Intl.NumberFormat("en", options).format;

export const whole = number({ maximumFractionDigits: 0 });
export const compact = number({ notation: "compact", maximumFractionDigits: 1 });
export const percent = number({ style: "percent" });

// These keep two significant digits, so that a small rate or price never reads as 0.
export const rate = number({ style: "percent", maximumSignificantDigits: 2 });
const fineDollars = number({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });
const cents = number({ style: "currency", currency: "USD" });
export const dollars = (amount) => (amount > 0 && amount < 0.095 ? fineDollars(amount) : cents(amount));

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const plural = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
export const clock = (time, timeStyle = "medium") => new Date(time).toLocaleTimeString("en-GB", { timeStyle });
export const between = (from, to) => duration((Date.parse(to) - Date.parse(from)) / 1000);

export function duration(seconds) {
  if (seconds < 60) return `${Math.max(Math.round(seconds), 0)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}
