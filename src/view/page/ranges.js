/** Sets of indexes, and their text in requests and addresses, such as "0-39,45". */

/** @param {Iterable<number>} numbers */
export function toRanges(numbers) {
  const sorted = [...new Set(numbers)].sort((a, b) => a - b);
  const parts = [];
  for (let first = 0, last = 0; first < sorted.length; first = ++last) {
    while (sorted[last + 1] === sorted[last] + 1) last++;
    parts.push(first === last ? sorted[first] : `${sorted[first]}-${sorted[last]}`);
  }
  return parts.join(",");
}

/** Leaves out what is not an index below the limit. @param {string} text @param {number} limit */
export function fromRanges(text, limit) {
  /** @type {Set<number>} */
  const numbers = new Set();
  for (const part of text.split(",")) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
    for (let at = Number(first); at <= Number(last) && at < limit; at++) numbers.add(at);
  }
  return numbers;
}

/** A copy with the items added, or without them if it had them all. @param {Set<number>} set @param {number[]} items */
export function toggled(set, items) {
  if (!items.every((item) => set.has(item))) return new Set([...set, ...items]);
  const copy = new Set(set);
  for (const item of items) copy.delete(item);
  return copy;
}
