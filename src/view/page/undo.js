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
/** How many steps have been taken, undone or redone. Each gets an entry in the browser's history. */
export let stepCount = 0;

function snapshot() {
  const {from, until, top, rowHeight, expanded, folded, skipped, marks, hidden, counters, switched, selected} = view;
  return {from, until, top, rowHeight, expanded, folded, skipped, marks, hidden, counters, switched, selected};
}

/**
 * Changes the view, and remembers what it was.
 *
 * @param {Partial<View>} fields
 * @param {unknown} gesture Successive changes with the same gesture, such as the moves of a drag, are one step.
 */
export function step(fields, gesture = {}) {
  if (Object.entries(fields).every(([name, value]) => view[/** @type {keyof View} */ (name)] === value)) return;
  if (gesture !== lastGesture && past.push(snapshot()) > MOST_STEPS) past.shift();
  if (gesture !== lastGesture) stepCount++;
  lastGesture = gesture;
  future.length = 0;
  change(fields);
}

/** @param {Partial<View>[]} source @param {Partial<View>[]} target */
function restore(source, target) {
  const fields = source.pop();
  if (!fields) return;
  target.push(snapshot());
  lastGesture = undefined;
  stepCount++;
  change(fields);
}

export const undo = () => restore(past, future);
export const redo = () => restore(future, past);
