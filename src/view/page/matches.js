/**
 * What the search text names: the functions that contain it, or the one whose whole name it gives in quotes. If it
 * names no function, it may name rows.
 */
import {info, rowName, rows} from "./trace.js";
import {view} from "./view.js";

/** Lowers ASCII letters alone, as the server does. @param {string} text */
const lowered = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/** "Rank 7" is that rank, whatever its process is called, and not rank 70 too. @param {string} part in lower case */
function rowsNamed(part) {
  const all = [...rows.id.keys()];
  const rank = Number(/^rank *(\d+)$/.exec(part)?.[1]);
  const ofRank = all.filter((row) => rows.ranks[rows.process[row]] === rank);
  return ofRank.length ? ofRank : all.filter((row) => lowered(rowName(row)).includes(part));
}

/** @param {string} text */
function find(text) {
  const exact = info.functions.findIndex((entry) => `"${entry.name}"` === text);
  const part = lowered(text);
  const containing = () => info.functions.flatMap((entry, at) => (lowered(entry.name).includes(part) ? [at] : []));
  const functions = !text ? [] : exact < 0 ? containing() : [exact];
  return {
    text,
    exact,
    functions: functions.length ? new Set(functions) : null,
    rows: text && !functions.length ? rowsNamed(part) : [],
  };
}

/** @type {ReturnType<find> | undefined} */
let cached;

function current() {
  const text = view.search.trim();
  if (cached?.text !== text) cached = find(text);
  return cached;
}

/** The matching functions, or null if there are none. */
export const matches = () => current().functions;

export const matchingRows = () => current().rows;

/** The matching functions, as the routes take them. */
export const searchQuery = () => (current().exact < 0 ? {text: current().text} : {function: current().exact});

/** The search text for one function. @param {number} index */
export const searchFor = (index) => `"${info.functions[index].name}"`;
