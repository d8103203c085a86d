/** What the user is looking at. Parts of the page watch the fields that they need, and are run once a frame. */
/** @import {Call, RowMark} from "./types.js" */
import {begin} from "./activity.js";

/** Sets and lists are replaced, never changed, so that watchers can compare them by identity. */
export const view = {
  from: 0,
  until: 1,
  /** The row at the upper edge, with the share of it that is scrolled away as a fraction. */
  top: 0,
  /** In pixels; 0 picks one that suits the number of rows. */
  rowHeight: 0,
  /** @type {Set<number>} rows that show their call stack */
  expanded: new Set(),
  /** @type {Set<number>} processes that show only their heading */
  folded: new Set(),
  /** @type {Set<number>} rows that are left out, so that distant ones can be seen together */
  skipped: new Set(),
  /** @type {RowMark[]} */
  marks: [],
  /** @type {Set<number>} functions that are drawn as their callers */
  hidden: new Set(),
  /** @type {Set<number>} counters that have tracks */
  counters: new Set(),
  /** @type {Set<number>} counters that are switched from value to rate, or from rate to value */
  switched: new Set(),
  arrows: true,
  /** Whether the critical path is drawn. */
  critical: false,
  /** @type {Call | null} */
  selected: null,
  search: "",
  /** The open panel, or "" for none. */
  panel: "",
  /** "light", "dark", or "" for the system's. */
  theme: "",
};

/** @typedef {typeof view} View */

/** @type {{inputs: () => unknown[], action: () => void, seen: unknown[] | null}[]} */
const watchers = [];
let scheduled = false;

/** Has the watchers look at their inputs before the next frame. */
export function refresh() {
  if (scheduled) return;
  scheduled = true;
  const end = begin();
  requestAnimationFrame(() => {
    scheduled = false;
    for (const watcher of watchers) {
      const now = watcher.inputs();
      if (watcher.seen?.every((value, index) => value === now[index])) continue;
      watcher.seen = now;
      watcher.action();
    }
    end();
  });
}

/** Runs the action at first, and whenever an input has changed. @param {() => unknown[]} inputs @param {() => void} action */
export function watch(inputs, action) {
  watchers.push({inputs, action, seen: null});
  refresh();
}

/** @param {Partial<View>} fields */
export function change(fields) {
  Object.assign(view, fields);
  refresh();
}

/** The visible window in whole nanoseconds, as the server takes it. */
export const visibleWindow = () => ({from: Math.floor(view.from), until: Math.ceil(view.until)});
