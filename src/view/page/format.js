/** Numbers as people read them. Times are nanoseconds. */

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

/** @param {number} time */
const unitOf = (time) => TIME_UNITS.find(([size]) => Math.abs(time) >= size) ?? TIME_UNITS[3];

/** @param {number} value @param {number} digits */
const fixed = (value, digits) =>
  value.toLocaleString("en-US", {minimumFractionDigits: digits, maximumFractionDigits: digits});

/** @param {number} value */
const threeDigits = (value) => fixed(value, Math.abs(value) >= 99.95 ? 0 : Math.abs(value) >= 9.995 ? 1 : 2);

/** @param {number} value */
export const count = (value) => fixed(value, 0);

/** @param {number} value @param {string} one @param {string} [many] */
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** A length of time, to three digits. @param {number} time */
export function duration(time) {
  const [size, unit] = unitOf(time * 1.0005);
  return `${size === 1 ? count(time) : threeDigits(time / size)} ${unit}`;
}

/** A time to a precision, in the unit that suits `scale`. @param {number} time */
export function instant(time, precision = 1, scale = time) {
  const [size, unit] = unitOf(scale);
  const digits = Math.ceil(Math.log10(size / Math.max(precision, 1)) - 1e-9);
  return `${fixed(time / size, Math.max(digits, 0))} ${unit}`;
}

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${fixed(share * 100, 1)}%`);

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 5);
  return power ? `${threeDigits(value / 1024 ** power)} ${"KMGTP"[power - 1]}iB` : `${count(value)} B`;
}

/** Any quantity, in few characters. @param {number} value */
export function quantity(value) {
  const power = Math.floor(Math.log10(Math.abs(value)) / 3);
  if (power >= 1 && power <= 6) return `${threeDigits(value / 1000 ** power)}${"kMGTPE"[power - 1]}`;
  return String(Number(value.toPrecision(4)));
}

/** The least of 1, 2, 5, 10, 20 and so on that reaches a value. @param {number} value */
export function roundStep(value) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= value) ?? 10);
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** A line of the server's, with a capital and a full stop. @param {string} text */
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
