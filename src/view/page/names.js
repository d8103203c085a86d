/**
 * Shows long names so that what tells them apart stays visible.
 *
 * Names often share a long start, as C++ templates and the paths of sensors do, and cutting off their ends makes them
 * equal. So a name is split where it parts from others of its list. The parts share the room, and each shows its start.
 */
import {element, span} from "./dom.js";

const LEAST_LENGTH = 20; // A shorter name fits everywhere.
const LEAST_PART = 8;
const MOST_SPLITS = 2;
const MOST_OFFSETS = 4; // on each side in the sorted list; several may fall into one word
const WORD_REACH = 6;

/** @param {string} a @param {string} b */
function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** For each of the sorted names, the last offsets at which it parts from the names before it. @param {string[]} sorted */
function partingOffsets(sorted) {
  /** @type {number[]} */
  const offsets = [];
  return sorted.map((name, at) => {
    const shared = sharedLength(name, sorted[at - 1] ?? "");
    while (offsets.length && offsets[offsets.length - 1] >= shared) offsets.pop();
    offsets.push(shared);
    return offsets.slice(-MOST_OFFSETS);
  });
}

/** The start of the word at an offset, if that is near. @param {string} name @param {number} offset */
function wordStart(name, offset) {
  const word = /[a-z\d]*$/i.exec(name.slice(Math.max(offset - WORD_REACH, 0), offset))?.[0] ?? "";
  return offset - (word.length < WORD_REACH ? word.length : 1);
}

/** Returns a function that gives the element for one of these names. @param {string[]} names */
export function nameLabels(names) {
  const sorted = [...new Set(names)].sort();
  const [before, after] = [partingOffsets(sorted), partingOffsets([...sorted].reverse()).reverse()];
  const offsets = new Map(sorted.map((name, at) => [name, [...before[at], ...after[at]].sort((a, b) => a - b)]));
  return (/** @type {string} */ name) => {
    const starts = [0];
    for (const offset of name.length < LEAST_LENGTH ? [] : (offsets.get(name) ?? [])) {
      const start = wordStart(name, offset);
      if (start - starts[starts.length - 1] >= LEAST_PART && start < name.length) starts.push(start);
    }
    starts.splice(1, starts.length - 1 - MOST_SPLITS);
    if (starts.length === 1) return element("span", {className: "name", title: name}, name);
    const parts = starts.map((start, at) => span("", name.slice(start, starts[at + 1])));
    return element("span", {className: "name split", title: name}, ...parts);
  };
}
