/** Changes of the view that can be taken back. */
/** @import {View} from "./view.js" */
import {change, view} from "./view.js";

const MOST_STEPS = 200;

/** @type {Partial<View>[]} */
export const past = [];
/** @type {Partial<View>[]} */
export const future = [];
/** @type {unknown} */
let lastGesture;

function snapshot() {
  const {from, until, top, rowHeight, expanded, folded, hidden, counters, selected} = view;
  return {from, until, top, rowHeight, expanded, folded, hidden, counters, selected};
}

/**
 * @param {Partial<View>} fields
 * @param {unknown} gesture changes in a row with the same one, such as the moves of a drag, are one step
 */
export function step(fields, gesture = {}) {
  if (Object.entries(fields).every(([name, value]) => view[/** @type {keyof View} */ (name)] === value)) return;
  if (gesture !== lastGesture && past.push(snapshot()) > MOST_STEPS) past.shift();
  lastGesture = gesture;
  future.length = 0;
  change(fields);
}

/** @param {Partial<View>[]} source @param {Partial<View>[]} target */
function travel(source, target) {
  const fields = source.pop();
  if (!fields) return;
  target.push(snapshot());
  lastGesture = undefined;
  change(fields);
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
