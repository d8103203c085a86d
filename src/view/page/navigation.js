/** The ways to move through the trace, whichever control asks for them. */
/** @import {Call, Query, RowMark, Stretch, Window} from "./types.js" */
import {clamp} from "./format.js";
import {ROW_HEIGHTS, bandsOfRow, heightAt, layout, positionAt, scroller, topShowing, visibleBands} from "./layout.js";
import {toggled} from "./ranges.js";
import {ask, report} from "./source.js";
import {info, rows} from "./trace.js";
import {step} from "./undo.js";
import {change, view} from "./view.js";

const LEAST_NANOSECONDS = 10;
const LEAST_REPORT_STEPS = 50;

/** The words with which a row can be marked. */
export const ROLES = ["waits", "late", "cause", "sends", "receives", "launches", "runs", "match"];

/** The nearest length that a window may have. @param {number} length */
function allowedLength(length) {
  const whole = info.end - info.start;
  const least = report ? (whole / report.timeline.width) * LEAST_REPORT_STEPS : LEAST_NANOSECONDS;
  return Math.min(Math.max(length, least), whole);
}

/** The nearest window that lies in the trace and is not too short. @param {number} from @param {number} until */
export function fitted(from, until) {
  const length = allowedLength(until - from);
  const start = clamp(from + (until - from - length) / 2, info.start, info.end - length);
  return {from: start, until: start + length};
}

/** @param {number} factor below 1 zooms in @param {number} anchor the share of the width that stays in place */
export function zoom(factor, anchor = 0.5, gesture = {}) {
  const before = view.until - view.from;
  const length = allowedLength(before * factor);
  const from = view.from + (before - length) * anchor;
  step(fitted(from, from + length), gesture);
}

/** @param {number} share of the window */
export function pan(share, gesture = {}) {
  const shift = (view.until - view.from) * share;
  step(fitted(view.from + shift, view.until + shift), gesture);
}

export const showAll = () => step({from: info.start, until: info.end});

/** Through the view, since the browser reports its own scrolling a frame late. @param {number} pixels */
export function scrollRows(pixels) {
  const lowest = Math.max(layout().height - scroller.clientHeight, 0);
  change({top: positionAt(clamp(Math.min(heightAt(view.top), lowest) + pixels, 0, lowest))});
}

/** @param {number} factor */
export function scaleRows(factor, gesture = {}) {
  step({rowHeight: clamp(Math.round(layout().rowHeight * factor), ROW_HEIGHTS.least, ROW_HEIGHTS.most)}, gesture);
}

/** @param {number} row */
export const toggleRow = (row) => step({expanded: toggled(view.expanded, [row])});

export function toggleAllRows() {
  if (!report) step({expanded: new Set(view.expanded.size ? [] : rows.id.keys())});
}

/** Opens the folded processes that hide these rows, and shows the skipped rows. @param {number[]} wanted */
function uncover(wanted, gesture = {}) {
  const folded = wanted.map((row) => rows.process[row]).filter((process) => view.folded.has(process));
  if (folded.length) step({folded: toggled(view.folded, folded)}, gesture);
  if (wanted.some((row) => view.skipped.has(row))) step({skipped: new Set()}, gesture);
}

/** Brings rows into sight. If they are too far apart for that, the rows between them are skipped. */
export function showRows(/** @type {number[]} */ wanted, gesture = {}) {
  if (!wanted.length) return;
  const [first, last] = [Math.min(...wanted), Math.max(...wanted)];
  uncover(wanted, gesture);
  if (first < last && heightAt(last + 1) - heightAt(first) > scroller.clientHeight) {
    const between = Array.from({length: last - first}, (_, at) => first + at);
    step({skipped: new Set(between.filter((row) => !wanted.includes(row)))}, gesture);
  }
  step({top: topShowing(heightAt(first), heightAt(last + 1))}, gesture);
}

/** Marks rows and brings them into sight together. A row below 0 is not in the timeline. @param {RowMark[]} wanted */
export function markRows(wanted, gesture = {}) {
  const marks = wanted.filter(({row}, at) => row >= 0 && wanted.findIndex((other) => other.row === row) === at);
  step({marks, skipped: new Set()}, gesture);
  showRows(
    marks.map(({row}) => row),
    gesture,
  );
}

/** Turns a counter's tracks on or off. If none of the new tracks is in sight, scrolls to one. @param {number} counter */
export function toggleCounter(counter) {
  const gesture = {};
  const hasIt = (/** @type {number} */ row) => rows.counters[row].includes(counter);
  const owner = visibleBands().find((band) => band.kind === "calls" && hasIt(band.row));
  const row = owner?.row ?? rows.id.findIndex((_, each) => hasIt(each));
  step({counters: toggled(view.counters, [counter])}, gesture);
  if (!view.counters.has(counter) || row < 0) return;
  uncover([row], gesture);
  const track = bandsOfRow(row, 0).find((band) => band.counter === counter);
  if (track) step({top: topShowing(track.y, track.y + track.height)}, gesture);
}

/** The window that shows a time range with a margin. @param {number} start @param {number} end @returns {Window} */
export const around = (start, end) => fitted(start - (end - start) / 2, end + (end - start) / 2);

/** Zooms to a stretch of a row, with a margin. @param {Stretch} stretch @param {Call | null} selected */
export function reveal({row, start, end}, selected, gesture = {}) {
  step({...around(start, end), selected}, gesture);
  showRows([row], gesture);
}

/** Clears all that points somewhere: the selection, the search and the marks. */
export function clearSelection() {
  change({selected: null, search: "", marks: [], skipped: view.skipped.size ? new Set() : view.skipped});
}

/** Zooms to the selected call. */
export function revealSelected() {
  if (view.selected) reveal(view.selected, view.selected);
}

/** Selects a call, and moves no more than it takes to see it well. @param {Call} call */
export function visit(call) {
  const length = view.until - view.from;
  const share = (call.end - call.start) / length;
  if (share < 0.02 || share > 0.9) return reveal(call, call);
  const from = call.start >= view.from && call.end <= view.until ? view.from : (call.start + call.end - length) / 2;
  const gesture = {};
  step({...fitted(from, from + length), selected: call}, gesture);
  showRows([call.row], gesture);
}

/** The innermost call that a query to the call route finds. @param {Query} query @returns {Promise<Call | null>} */
export async function findCall(query) {
  const {row, stack} = await ask("call", query);
  const call = stack.at(-1);
  return call ? {row, depth: call.depth, function: call.function, start: call.start, end: call.end} : null;
}

/** @param {{start: number, end: number}} stretch */
export const middleOf = ({start, end}) => start + Math.floor((end - start) / 2);
