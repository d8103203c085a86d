/**
 * The calls of the rows in sight. A lane is one strip of them: a collapsed row has one, and an expanded row has one for
 * each stack level. The last answer is drawn, stretched to the window, until the next one arrives.
 */
/** @import {CodedRow, Kind, Query, Timeline} from "./types.js" */
/** @import {Band} from "./layout.js" */
import {byId} from "./dom.js";
import {feed} from "./feed.js";
import {isExpanded} from "./layout.js";
import {toRanges} from "./ranges.js";
import {ask, report} from "./source.js";
import {rows} from "./trace.js";
import {refresh, view, visibleWindow} from "./view.js";

const MOST_ROWS = 512;
export const MOST_PIXELS = 8192;

/**
 * @typedef {object} Lane
 * @property {number[]} spans the start, end and function of each, in order
 * @property {number} grain the nanoseconds that were summed up in a pixel, or 0 if the spans are exact
 * @property {number[]} busy the start and end of stretches, and the eighths of each in which the row was in any call
 * @property {{start: number, end: number, kind: Kind}[]} excluded where excluded calls of another kind took the time
 */

/** @type {Map<number, {expanded: boolean, lanes: Lane[]}>} Replaced by each answer. */
export let loaded = new Map();

/** @param {CodedRow} row @param {Timeline} answer @returns {Lane[]} */
function decode(row, {from, until, width}) {
  const grain = (until - from) / width;
  const spansOf = (/** @type {number[]} */ runs) => {
    const spans = [];
    for (let at = 0, x = 0; at < runs.length; x += runs[at + 1], at += 2)
      if (runs[at] >= 0) spans.push(from + x * grain, from + (x + runs[at + 1]) * grain, runs[at]);
    return spans;
  };
  const busy = spansOf(row.busy);
  /** @type {Lane[]} */
  const lanes = row.lanes.map((lane) =>
    "spans" in lane ? {...lane, grain: 0, busy, excluded: []} : {spans: spansOf(lane.runs), grain, busy, excluded: []},
  );
  for (const [kind, runs] of Object.entries(row.excluded ?? {}))
    for (let at = 0; at < runs.length; at += 3) {
      const [x, length, lane] = runs.slice(at, at + 3);
      lanes[lane].excluded.push({
        start: from + x * grain,
        end: from + (x + length) * grain,
        kind: /** @type {Kind} */ (kind),
      });
    }
  return lanes;
}

const want = feed(
  (/** @type {{query: Query, expanded: number[]}} */ {query}) => ask("timeline", query),
  (answer, {expanded}) => {
    loaded = new Map();
    for (const coded of answer.rows)
      loaded.set(coded.row, {expanded: expanded.includes(coded.row), lanes: decode(coded, answer)});
    refresh();
  },
  byId("plot"),
);

/** As many as the server takes at a time. @param {Band[]} bands */
export const rowsWithCalls = (bands) =>
  bands.flatMap(({kind, row}) => (kind === "calls" && rows.depth[row] ? [row] : [])).slice(0, MOST_ROWS);

/** @param {Band[]} bands @param {number} width */
export function requestLanes(bands, width) {
  if (report) return want({query: {}, expanded: []});
  const wanted = rowsWithCalls(bands);
  const expanded = wanted.filter(isExpanded);
  const lists = {rows: toRanges(wanted), expand: toRanges(expanded), hide: toRanges(view.hidden)};
  want(wanted.length ? {query: {...visibleWindow(), width: Math.min(width, MOST_PIXELS), ...lists}, expanded} : null);
}

/** @param {number} row */
export function lanesOf(row) {
  const entry = loaded.get(row);
  return entry?.expanded === isExpanded(row) ? entry.lanes : [];
}

/** The place in `spans` of the first span that ends after a time. @param {Lane} lane @param {number} time */
export function firstAfter({spans}, time) {
  let [low, high] = [0, spans.length / 3];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle * 3 + 1] > time) high = middle;
    else low = middle + 1;
  }
  return low * 3;
}

/** The span at a time, or else one within reach of it. @param {Lane} lane @param {number} time */
export function spanAt(lane, time, reach = 0) {
  const next = firstAfter(lane, time);
  const [before, after] = [next - 3, next].map((at) => {
    const [start, end, index] = at < 0 ? [] : lane.spans.slice(at, at + 3);
    return start - reach <= time && time <= end + reach && !view.hidden.has(index) ? {start, end, index} : null;
  });
  return after && after.start <= time ? after : (before ?? after);
}
